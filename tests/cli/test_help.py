import pytest


@pytest.mark.parametrize("group", [[], ["rec"]])
def test_no_commands_summary_is_cut_short(cli, monkeypatch, group):
    monkeypatch.setenv("COLUMNS", "80")
    summaries = cli(*group, "--help").out.partition("Commands:")[2]
    assert summaries
    assert "..." not in summaries
