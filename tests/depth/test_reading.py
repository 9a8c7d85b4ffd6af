import numpy as np
import pytest

import jaxbias as jb
from jaxbias.depth import reading
from jaxbias.depth.measured import read_profile
from jaxbias.report.rollout_page import describe_profile


@pytest.mark.parametrize("profile", [[2, 1, 1.04], [0, 0, 1], [1, 2, 1], [1]])
def test_a_trough_needs_two_raised_ends(profile):
    assert reading.trough(np.array(profile)) is None


def test_trough_tenths_and_distance():
    assert vars(reading.trough(np.array([0.4, 0.2, 0.1, 0.3]))) == pytest.approx(
        {"position": 2, "depth": 2 / 3, "of_even_share": 0.4}
    )
    assert list(reading.tenths(np.full(7, 1 / 7)).values()) == pytest.approx([0.1] * 3)
    assert reading.wasserstein(np.array([1, 0, 0]), np.array([0, 0.5, 0.5])) == pytest.approx(0.75)


@pytest.mark.parametrize(
    "text",
    [
        "position,influence\n0,0.5\n1,0.125\n2,0.375\n",
        "\ufeffposition;influence\r\n0;0,5\r\n1;1,25e-1\r\n2;0,375\r\n\r\n",
        "My export,\n,\nPosition,Influence\n3,3\n1,4\n2,1\n",
        "influence\tposition\n0.5\t0\n0.125\t1\n0.375\t2",
        ",position,influence\n0,0,50%\n1,1,12.5%\n2,2,37.5%\n",
        "0.5\n0.125\n0.375\n",
    ],
)
def test_a_measured_profile_as_people_save_it(tmp_path, text):
    (tmp_path / "p.csv").write_bytes(text.encode())
    assert read_profile(tmp_path / "p.csv", 3) == pytest.approx([0.5, 0.125, 0.375])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"0,1\n1,1\n", "2 positions"),
        (b"0,1\n1,-1\n2,1\n", "line 2.*negative"),
        (b"0,nan\n1,1\n2,1\n", "line 1.*finite"),
        (b"0,1\n1,x\n2,1\n", "line 2.*not a number"),
        (b"0,1\n1,\n2,1\n", "line 2"),
        (b"0,1\n1,1\n1,1\n", "each position must come once"),
        (b"0,0\n1,0\n2,0\n", "not all 0"),
        (b"", "no row"),
        (b"position,influence\n0,\n1,\n2,\n", "no influence"),
        ("0,1\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_measured_profile(tmp_path, content, words):
    (tmp_path / "p.csv").write_bytes(content)
    with pytest.raises(jb.InputError, match=words):
        read_profile(tmp_path / "p.csv", 3)


@pytest.mark.parametrize(("first", "lopsided"), [(0.0006, True), (0.0009, False)])
def test_a_u_with_next_to_nothing_at_one_end_is_called_lopsided(first, lopsided):
    profile = np.r_[first, first, np.full(10, 0.0003), 0.4, 0.597 - 2 * first]
    findings = reading.read_off(profile)
    assert findings.pattern == "U"
    assert ("lopsided" in describe_profile(findings, 14)[-1]) == lopsided
