import gzip
import json

import duckdb
import pytest

from jaxbias import InputError
from jaxbias.recsys.logs.database import scratch_database
from jaxbias.recsys.logs.items import store_items
from jaxbias.recsys.logs.log import open_log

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


@pytest.mark.parametrize("name", ["ordered_at", "purchasedAt", "Ship Date"])
def test_a_spreadsheets_day_numbers_are_found_under_any_name_for_a_time(read, name):
    assert read(f"user,item,price,{name}\na,x,45000,45292.5\n")[0] == [("a", "x", 1_704_110_400)]


def test_commas_in_every_row_of_a_file_of_semicolons(read):
    events, _ = read("user;item;time;price\n" + f"Lee, Ann;cup, red, large;{T};1,5\n" * 20)
    assert set(events) == {("Lee, Ann", "cup, red, large", T)}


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
        (table(), "--where kind=buy", "The columns are: user_id, item_id, timestamp"),
        (table(), "--where user_id=z", "leaves no row. That column holds: b, #7"),
        (table(), "--by land", "The columns are: user_id"),
        (f"item,time,n\na,{T},2.5\n", "--count n", "2.5"),
        (f"item,time,n\na,{T},-2\n", "--count n", "-2"),
        ("user,item,time\na,b,2024-03-04 12:00 XYZ\n", "", "--zone XYZ="),
    ],
)
def test_bad_input(cli, tmp_path, content, flags, words):
    (tmp_path / "log.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    assert cli("audit", "log.csv", *flags.split()).refused("log.csv", words)


def test_quotes_in_a_file_that_never_quotes(read):
    rows = [("u1", '"Tall Tom" Reyes', T), ("u2", '"Open', T + 1), ("u1", '12" Mixes', T + 2)]
    assert read("user\titem\ttime\n" + "".join(f"{u}\t{i}\t{t}\n" for u, i, t in rows), "log.tsv")[0] == rows
    assert read(f'user\titem\ttime\nu\t"12"" a\tb"\t{T}\n', "log.tsv")[0] == [("u", '12" a\tb', T)]


def test_two_stray_quotes_are_pointed_out(read):
    _, reading = read(f'user,item,time\na,"b,{T}\nc,d,{T}\ne,f",{T}\n')
    assert "near line 2" in reading["remarks"][0]


def test_files_as_r_writes_them(read):
    events, reading = read(f'"user","item","time"\n"a",NA,{T}\n"b","NA",{T}\n"c","x",NA\n')
    assert (events, reading["rows_left_out"]) == ([("b", "NA", T)], {"no item": 1, "no readable time": 1})
    numbered = f'"user" "item" "time"\n"1" "a" "x" {T}\n"2" "b" "y" {T}\n'
    assert read(numbered)[0] == [("a", "x", T), ("b", "y", T)]
    assert read(f"user,item,time,region\na,x,{T},NA\nb,x,{T},EU\n", where="region=NA")[0] == [("a", "x", T)]


def test_each_row_has_its_own_zone(read):
    hours = {
        "2024-03-04 12:00:00 EST": 17,
        "2024-03-04 12:00:00": 12,
        "2024-03-04 12:00:00 CEST": 10,
        "2024-03-04 1:00 PM PDT": 20,
        "2024-03-04 09:00:00.25 +0200 CEST": 7,
        "2024-03-04 09:00:00 +0800 CST": 1,
        '"2024-03-04 09:00:00,250"': 9,
        "2024-03-04T09:00:00+01:00[Europe/Paris]": 8,
        "2024-03-04T09:00:00[Asia/Tokyo]": 0,
        "2024-03-04T05:00:00": 5,
        "2024-03-04T05:00:00Z[UTC]": 5,
        "Mon Mar 04 12:00:00 PST 2024": 20,
        "2024-03-04 12:30:00 IST": 7,
    }
    content = "user,item,time\n" + "".join(f"a,{at},{time}\n" for at, time in enumerate(hours))
    events, _ = read(content, zone="IST=+05:30")
    assert [(time - MARCH_4) / 3600 for *_, time in sorted(events, key=lambda e: int(e[1]))] == [
        *hours.values()
    ]
    with pytest.raises(InputError, match=r"IST is ambiguous. Give --zone IST=\+05:30 \(India\)"):
        read(content)


def test_a_spreadsheets_day_numbers(read):
    assert read("user,item,date\na,b,45355.125\n")[0] == [("a", "b", MARCH_4 + 3 * 3600)]
    assert read("user;item;date\na;b;45355,125\n")[0] == [("a", "b", MARCH_4 + 3 * 3600)]
    assert read("user,item,timestamp\na,b,45355\n")[0] == [("a", "b", MARCH_4)]
    assert read("user,item,step\na,b,45355\n")[0] == [("a", "b", 45355)]


def test_nested_json(read):
    records = [
        {"userId": user, "ts": time, "properties": {"product_id": item, "shop": {"a/b": user}}}
        for user, item, time in EVENTS
    ]
    lines = "\n".join(map(json.dumps, records))
    assert read(lines, "log.jsonl")[0] == EVENTS
    assert (
        read(lines, "log.jsonl", item="properties.product_id", where="properties.shop.a/b=b")[0] == EVENTS[1:]
    )
    assert read(json.dumps(records, indent=2), "log.json")[0] == EVENTS
    assert read(lines.replace("}\n", ",}\n"), "log.jsonl")[0] == EVENTS
    assert read(json.dumps(records), "log.txt")[0] == EVENTS


def test_a_line_past_the_limit(read):
    with pytest.raises(InputError, match="limit of 16 MiB"):
        read(JSON + json.dumps({"userId": "x" * 50_000_000}) + "\n" + JSON, "log.jsonl")


def test_many_files_are_one_log(read, tmp_path):
    for day, content in {10: "item,user\n101.0,c\n", 2: "user,item\nb,101\n", 3: "user,item\n"}.items():
        (tmp_path / f"day-{day}.csv").write_text(content)
    assert [event[:2] for event in read(None, "day-*.csv", time="none")[0]] == [("b", "101"), ("c", "101")]
    (tmp_path / "day-4.csv").write_text("user,product\nb,101\n")
    with pytest.raises(InputError, match=r"day-4\.csv: its item column is product"):
        read(None, "day-*.csv", time="none")
    rows = f"SELECT 'u' || i AS user, {{'id': i}} AS item, {T} AS time, i % 2 AS shop FROM range(4) t(i)"
    duckdb.sql(rows).write_parquet(str(tmp_path / "parts"), partition_by=["shop"])
    (tmp_path / "parts" / "_SUCCESS").touch()
    assert len(read(None, "parts")[0]) == 4
    assert read(None, "parts", where={"shop": 1})[0] == [("u1", "1", T), ("u3", "3", T)]


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_tables_in_memory(library):
    module = pytest.importorskip(library)
    columns = {"user": ["a", "b", "c"], "item": [1.0, None, 2.0], "time": [T, T, T + 1], "paid": [True] * 3}
    frame = module.table(columns) if library == "pyarrow" else module.DataFrame(columns)
    with open_log(
        frame.set_index("time") if library == "pandas" else frame, {"where": {"paid": True}}
    ) as log:
        assert log.database.run("SELECT who, what FROM events") == [("a", "1"), ("c", "2")]


def test_a_column_of_mixed_values_is_text():
    frame = pytest.importorskip("pandas").DataFrame({"user": 1, "item": [1, "a", 2] * 1000, "time": T})
    with open_log(frame, {"where": {"item": ["a", "b"]}}) as log:
        assert (log.reading["rows_used"], log.reading["remarks"]) == (1000, ["No row has item=b."])


def test_a_filter_is_never_sql(read):
    content = f"user,item,time,\"k'); --\"\na,x,{T},buy\nb,x,{T},' OR ''='\nc,x,{T},view\n"
    assert read(content, where="k'); --=' OR ''='")[0] == [("b", "x", T)]
    events, reading = read(content, where=["4=buy", "4=view", "user!=c"])
    assert (events, reading["rows_left_out"]) == ([("a", "x", T)], {"not kept by --where": 2})


LISTINGS = {
    "a row number first": "id,item_id,title\n1,3,Comb\n2,2,Brush\n3,7,Mirror\n",
    "an unknown name": "code,title\n3,Comb\n2,Brush\n7,Mirror\n",
    "a number in the header": "item,title,2023 sales\n7,Mirror,1\n3,Comb,5\n2,Brush,6\nTotal,,12\n",
    "two header rows": "Product,,Sales\nArtikel,Titel,EUR\n7,Mirror,1\n3,Comb,5\n2,Brush,6\n",
    "no header": "7::Mirror\n3::Comb\n2::Brush\n",
    "written as floats": '[{"title": "Comb", "k": 3.0}, {"title": "Brush", "k": 2.0}, {"title": "Mirror", "k": 7.0}]',
}


@pytest.mark.parametrize("name", LISTINGS)
def test_the_id_of_an_item_is_found_by_its_values(tmp_path, name):
    (tmp_path / "log.jsonl").write_text(
        "".join(f'{{"title": "Fine", "parent_asin": {item}, "user_id": "u", "ts": {T}}}\n' for item in (2, 3))
    )
    (tmp_path / "items.txt").write_text(LISTINGS[name])
    with open_log(tmp_path / "log.jsonl", {}) as log:
        listing = store_items(log.database, tmp_path / "items.txt", None)
        items = log.database.column("SELECT what FROM listed")
        assert listing.titles(log.database, items) == {"3": "Comb", "2": "Brush", "7": "Mirror"}


def test_memory_grows_as_far_as_the_machine_has_it(monkeypatch):
    monkeypatch.setattr("jaxbias.recsys.logs.database.USUAL_MEMORY", 10**7)
    hungry = "SELECT len(list(i)) FROM range(4000000) t(i)"
    with scratch_database() as database:
        assert database.row(hungry) == (4_000_000,)
    with pytest.raises(InputError, match=r"^out of memory(?!.*TMPDIR)"), scratch_database() as database:
        database.most_memory = 10**7
        database.run(hungry)
