import duckdb
import numpy as np
import pytest

import jaxbias as jb

# Item a has 6 of the 10 events up to time 10, and is the head of 5 items.
LOG = "user,item,time,land\n" + "".join(
    f"{user},{item},{time},{'FR' if user == 'u' else 'DE'}\n"
    for time, (user, item) in enumerate(zip("uuuuuvvvvvuvu", "aaaabaacdecec", strict=True), 1)
)
LISTS = {
    "ranks": "user,item,rank\nu,c,2\nu,a,1\nv,a,1\nv,b,2\n",
    "ranks from 0, with no header": "u\tc\t1\nu\ta\t0\nv\ta\t0\nv\tb\t1\n",
    "scores": "score;user;item\n0,2;u;c\n0,9;u;a\n3;v;a\n-1;v;b\n",
    "ranks with fractions": "user,item,rank\nu,c,2.5\nu,a,1\nv,a,1\nv,b,2\n",
    "scores, each with its own time": "user,item,score,time\nu,c,1,9\nu,a,2,10\nv,a,2,9\nv,b,1,10\n",
    "file order": "user,item\nu,a\nv,a\nu,c\nv,b\n",
}


@pytest.fixture
def files(tmp_path):
    def write(lists):
        (tmp_path / "log.csv").write_text(LOG)
        (tmp_path / "lists.csv").write_text(lists)
        return tmp_path / "log.csv", tmp_path / "lists.csv"

    return write


@pytest.mark.parametrize("name", LISTS)
def test_each_figure_by_hand(files, name):
    found = jb.rec.exposure(*files(LISTS[name]), at=10, by="land").to_dict()
    expected = {"gini": 0.5, "coverage": 0.6, "head_share": 0.5, "head_share_in_log": 0.6, "users": 2}
    assert {key: found[key] for key in expected} == pytest.approx(expected)
    accuracy = [found["accuracy"][key]["value"] for key in ("recall_at_10", "ndcg_at_10", "any_later_event")]
    assert accuracy == pytest.approx([0.5, 0.5 / np.log2(3), 0.5])
    amplification = {part["segment"]: part["amplification"]["value"] for part in found["segments"]}
    assert amplification == pytest.approx({"FR": 0.5 / 0.8, "DE": 0.5 / 0.4})
    assert found["users_pushed_to_head"]["value"] == 0.5
    assert jb.rec.exposure(*files(LISTS[name]), top=1).head_share == 1


def test_the_command(cli, files, tmp_path):
    files("who,shown,time\nu,c,10\nu,a,10\nv,e,12\nnew,z,10\n")
    flags = "--lists lists.csv --list-columns who,shown --by land --out run --json"
    found = cli("rec", "exposure", "log.csv", *flags.split()).json
    assert (found["accuracy"]["users"], found["accuracy"]["ndcg_at_10"]["value"]) == (1, 1)
    assert (found["users_not_in_log"], found["foreign_share"], found["items"]) == (1, 0.25, 6)
    users = duckdb.sql(f"SELECT \"user\", head_share, head_share_in_log FROM '{tmp_path}/run/users.parquet'")
    assert users.fetchall() == [("new", 0, None), ("u", 0.5, 0.8), ("v", 0, 0.4)]


@pytest.mark.parametrize(
    ("lists", "words"),
    [
        ("user,item,rank\nu,17,1\nu,18,2\nu,a,3\n", "its items are not the log's"),
        ("who,shown,rank\nu,a,1\n", "Give --list-columns"),
        ("user,item,rank\nu,a,first\n", "1 (no rank)"),
        ("user,item,rank\n", "nothing under the header"),
    ],
)
def test_bad_lists(cli, files, lists, words):
    files(lists)
    assert cli("rec", "exposure", "log.csv", "--lists", "lists.csv").refused("lists.csv", words)


def test_odd_values_touch_only_their_own_rows(files):
    lists = "user,item,rank,time\nu,a,1,10\nu,b,-1,10\nv,a,1,10\nv,b,2,10\nv,c,1,\n"
    found = jb.rec.exposure(*files(lists), top=1).to_dict()
    assert (found["slots"], found["head_share"], found["accuracy"]["ranks"]) == (2, 1, 1)
    assert found["lists"]["rows_left_out"] == {"no rank": 1, "no readable time": 1}


def test_whole_scores_named_by_hand(files):
    lists = "user,item,merit\nu,c,40\nu,a,90\n"
    assert jb.rec.exposure(*files(lists), list_columns=["user", "item", "merit"], top=1).head_share == 1


@pytest.mark.parametrize(
    ("text", "left_out"),
    [
        ("user,item,item2,item3\nu1,i1,i2,i3\nu2,i4,i1,\n", {}),
        ("user,rec_2,rec_1,rec_3\nu1,i2,i1,i3\nu2,i1,i4,-1\n", {"padding": 1}),
        ("user,item,rank\nu1,i1,1\nu1,i2,2\nu1,i2,2\nu1,i3,3\nu2,i4,1\nu2,i1,2\n", {"repeated": 1}),
        (
            "user,item,score\nu1,i1,.9\nu1,i2,.8\nu1,i3,.7\nu2,i4,.9\nu2,i1,.8\nu2,-1,-3.4e38\nu2,i9,-3.4028235e+38\n",
            {"padding": 2},
        ),
    ],
)
def test_lists_as_libraries_write_them(tmp_path, text, left_out):
    def figures(content):
        (tmp_path / "lists.csv").write_text(content)
        found = [jb.rec.exposure("synthetic", tmp_path / "lists.csv", top=top).to_dict() for top in (None, 1)]
        return [(own["gini"], own["most_shown"]) for own in found], found[0]["lists"]["rows_left_out"]

    assert figures(text) == (
        figures("user,item,rank\nu1,i1,1\nu1,i2,2\nu1,i3,3\nu2,i4,1\nu2,i1,2\n")[0],
        left_out,
    )
