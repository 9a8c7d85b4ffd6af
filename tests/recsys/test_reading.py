import gzip

import duckdb
import pytest

from jaxbias import InputError

T = 881250949
EVENTS = [("#7", "0108775015", T), ("b", "108775015", T + 1), ("b", "é", T + 2)]


def table(separator=",", header=("user_id", "item_id", "timestamp"), end="\n"):
    return "".join(separator.join(map(str, row)) + end for row in [*([header] if header else []), *EVENTS])


JSON = "".join(f'{{"userId": "{u}", "ts": {t}, "movieId": "{i}"}}\n' for u, i, t in EVENTS)
FILES = {
    "plain.csv": table(),
    "no header.csv": table(header=None),
    "title.csv": "My export,,\n\n" + table(),
    "title, no header.csv": "My export,,\n,,\n" + table(header=None),
    "excel.csv": "\ufeffsep=;\r\n" + table(";", end="\r\n"),
    "mac.csv": table(end="\r"),
    "spaced.csv": table(", "),
    "trailing.csv": table(end=",\n"),
    "aligned.txt": table("   ", header=None),
    "tabs.tsv": table("\t"),
    "ratings.dat": table("::", header=None),
    "recbole.inter": table("\t", ("user_id:token", "item_id:token", "timestamp:float")),
    "packed.csv.gz": gzip.compress(table().encode()),
    "events.jsonl": JSON,
    "events.jsonl.gz": gzip.compress(JSON.encode()),
    "user=3/log[1].csv": table(),
}


@pytest.mark.parametrize("name", FILES)
def test_files_as_people_save_them(read, name):
    assert read(FILES[name], name)[0] == EVENTS


def test_parquet_is_read_alone_and_gains_no_column(read, tmp_path):
    (tmp_path / "user=3").mkdir()
    for name, who in (("log[1].parquet", "a"), ("log1.parquet", "other")):
        duckdb.sql(f"SELECT '{who}' AS customer, 5 AS item, TIMESTAMP '1970-01-02' AS at_time").write_parquet(
            str(tmp_path / "user=3" / name)
        )
    assert read(None, "user=3/log[1].parquet")[0] == [("a", "5", 86400)]
    assert read(gzip.compress((tmp_path / "user=3/log[1].parquet").read_bytes()), "log.parquet.gz")[0] == [
        ("a", "5", 86400)
    ]


def test_a_leading_zero_late_in_the_file_is_kept(read):
    events, _ = read("user,item,time\n" + f"1,7,{T}\n" * 50_000 + f"1,07,{T + 1}\n")
    assert events[-1][1] == "07"


def test_ties_keep_file_order_and_rows_are_sorted(read):
    events, reading = read(f"user,item,time\na,9,{T}\na,2,{T}\na,5,{T}\na,1,{T - 1}\n")
    assert [item for _, item, _ in events] == ["1", "9", "2", "5"]
    assert reading["tied_share"] == 0.5


def test_every_row_is_used_or_counted(read):
    bad = f",x,{T}\na,,{T}\na,x,soon\na,x\na,x,y,{T}\na,x,y,z,{T}\n,,\nuser_id,item_id,timestamp\n"
    events, reading = read(table() + f'c,"x,\ny",{T + 3}\n' * 5 + bad)
    assert events == EVENTS + [("c", "x,\ny", T + 3)] * 5
    assert reading["rows_left_out"] == {
        "no user": 1,
        "no item": 1,
        "no readable time": 2,
        "the header again": 1,
        "lines inside a quoted cell": 5,
        "too many cells": 2,
        "empty": 1,
    }
    assert read(JSON + "{broken\n", "log.jsonl")[1]["rows_left_out"] == {"not JSON": 1}


@pytest.mark.parametrize("encoding", ["utf-16", "windows-1252"])
def test_another_encoding_needs_its_flag(read, encoding):
    assert read(table().encode(encoding), encoding=encoding)[0] == EVENTS
    with pytest.raises(InputError, match="--encoding"):
        read(table().encode(encoding))


MARCH_4 = 1_709_510_400


@pytest.mark.parametrize(
    ("times", "options", "after_midnight"),
    [
        (["04/03/2024", "13/03/2024"], {}, 0),
        (["03/04/2024", "03/13/2024"], {}, 0),
        (["04.03.2024 01:00"], {"date_order": "dmy"}, 3600),
        (["3/4/24 1:00 PM"], {"date_order": "mdy"}, 13 * 3600),
        (["2024-03-04T03:00:00+02:00"], {}, 3600),
        (["2024-03-04 1:00:00 PM"], {}, 13 * 3600),
        (["4 Mar 2024"], {}, 0),
        (["20240304"], {}, 0),
        (["202403040130"], {}, 5400),
        (["2024030401"], {}, 3600),
        (["2024-03-04 02:00:00 +0100"], {}, 3600),
        (['"Mon, 04 Mar 2024 02:00:00 +0100"'], {}, 3600),
        (["2024-03-04", MARCH_4 + 1, MARCH_4 + 2], {}, 0),
        ([f"{MARCH_4}000"], {}, 0),
        ([f"{MARCH_4}000000001"], {}, 0),
        ([f"{MARCH_4}.5"], {}, 0),
        ([f'"{MARCH_4:,}"'], {}, 0),
    ],
)
def test_times(read, times, options, after_midnight):
    events, _ = read("user,item,time\n" + "".join(f"a,b,{time}\n" for time in times), **options)
    assert (len(events), events[0][2]) == (len(times), MARCH_4 + after_midnight)


def test_the_first_event_is_no_header(read):
    assert len(read("user:1,item:5\nuser:2,item:6\n", time="none")[0]) == 2
    assert len(read("alice,dune\nbob,1984\n", time="none", first_line=1)[0]) == 2
    assert read("who,what\nalice,dune\n", user=1, item=2, time="none", first_line=2)[0] == [
        ("alice", "dune", 1)
    ]


def test_a_key_that_appears_late(read):
    late = f'{{"userId": "a", "movieId": 1, "ts": {T}, "agent": true}}\n'
    assert read(JSON * 400 + late, "log.jsonl")[1]["columns"]["agent"] == "agent"


def test_placeholders_are_left_out(read):
    _, reading = read("user,item,time\na,b,2024-01-01\nNULL,b,2024-01-01\na,\\N,2024-01-01\na,b,1677-09-23\n")
    assert reading["rows_left_out"] == {"no user": 1, "no item": 1, "no readable time": 1}


def test_flags_choose_columns(read):
    content = f"kunde,rating,ware,wann\n1,5,2,{T}\n"
    assert read(content, user="kunde", item=3)[0] == [("1", "2", T)]
    assert read("user,item\na,x\nb,y\n", time="none")[0] == [("a", "x", 1), ("b", "y", 2)]


@pytest.mark.parametrize(
    ("content", "flags", "words"),
    [
        ("", "", "no usable rows"),
        ("user,item,time\n", "", "no usable rows"),
        ("user,item,time\na,b,never\n", "", "1 (no readable time)"),
        ("user,item,time\na,b,03/04/2024\n", "", "--date-order"),
        ("user,item,time\na,b,13/04/2024\na,b,04/13/2024\n", "", "no one order"),
        (f"user_id,customer_id,item,time\na,b,c,{T}\n", "", "user_id or customer_id"),
        ("1,2,5\n1,3,4\n", "", "--time"),
        (f"kunde,ware,wann\n1,2,{T}\n", "", "--user"),
        (table(), "--item itm_id", "Did you mean item_id?"),
        (table(), "--item 1 --user 1", "two roles"),
        (table(), "--encoding klingon", "klingon"),
        (table() + f'a,"b,{T}\n' + f"a,b,{T}\n" * 3, "", "line 5"),
        (gzip.compress(table().encode(), mtime=0)[:-9], "", "damaged"),
        ('{"user": 1, "items": [1, 2], "time": 1}', "", "lists"),
        (b"PAR1 and no more", "", "damaged"),
        (f"user,item,time,by\na,b,{T},perhaps\n", "--agent by", "perhaps"),
    ],
)
def test_bad_input(cli, tmp_path, content, flags, words):
    (tmp_path / "log.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    assert cli("audit", "log.csv", *flags.split()).refused("log.csv", words)
