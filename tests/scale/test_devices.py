import json
from pathlib import Path

from numpy.testing import assert_allclose


def test_results_are_the_same_on_any_number_of_devices(start, tiny, text, tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("user,item,time\n" + "".join(f"{at % 23},{at * at % 31},{at}\n" for at in range(299)))
    found = []
    for devices in (1, 3, 8):
        out, err = start(
            Path(__file__).with_name("on_devices.py"), tiny().save(), text, log, devices=devices
        ).communicate(timeout=300)
        assert out, err
        found.append(json.loads(out))
    assert [each["devices"] for each in found] == [1, 3, 8]
    assert [verdict for verdict, *_ in found[0]["verdicts"]] == [
        "holds",
        "refuted",
        "refuted",
        "holds",
        "refuted",
    ]
    for other in found[1:]:
        assert other["verdicts"] == found[0]["verdicts"]
        assert_allclose(other["numbers"], found[0]["numbers"], rtol=1e-4)
