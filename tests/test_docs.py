"""The docs' examples run, their commands exist, and their links lead somewhere."""

import json
import re
import runpy
import shlex
from pathlib import Path

import pytest
import typer

from jaxbias.cli import app

pytestmark = pytest.mark.long

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
IMPORTS_OF_THE_RECIPES = (
    (ROOT / "docs" / "recipes.md").read_text(encoding="utf-8").split("```")[1].removeprefix("python")
)


def blocks(language):
    """Each with the output that the page shows under it."""
    return [
        pytest.param(block, shown, id=page.name)
        for page in PAGES
        for block, shown in re.findall(
            rf"```{language}\n(.*?)```(?:\n\n```text\n(.*?)```)?", page.read_text(encoding="utf-8"), re.DOTALL
        )
    ]


def assert_shown(shown, printed):
    """An ellipsis stands for anything."""
    for part in re.split("[…\n]", shown):
        assert " ".join(part.split()) in " ".join(printed.split()), printed


def commands(block):
    return [
        shlex.split(line, comments=True)
        for line in re.findall(r"^(?:\w+=\S+ |\.venv/bin/)?jaxbias (.*)", block, re.MULTILINE)
    ]


@pytest.mark.parametrize(("block", "shown"), blocks("python"))
def test_python(block, shown, tmp_path, monkeypatch, capsys, request):
    monkeypatch.chdir(tmp_path)
    exec(IMPORTS_OF_THE_RECIPES * request.node.callspec.id.startswith("recipes") + block, {})
    assert_shown(shown, capsys.readouterr().out)


@pytest.mark.parametrize(("block", "shown"), blocks("sh"))
def test_quick_commands(block, shown, cli, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    for script in re.findall(r"^python (\S+)", block, re.MULTILINE):
        runpy.run_path(script)
    finished = [cli(*words) for words in commands(block)]
    assert {one.code for one in finished} == {int("# exits 1" in block)}
    assert_shown(shown, "".join(one.out for one in finished))


@pytest.mark.parametrize(("block", "shown"), blocks("console"))
def test_other_commands_parse(block, shown):
    for words in commands(block):
        command = typer.main.get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context("jaxbias", words)


def test_the_notebook(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells, names = json.loads((ROOT / "docs" / "tutorial.ipynb").read_text(encoding="utf-8"))["cells"], {}
    for cell in cells:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert "<img" in names["found"]._repr_html_()


def test_the_readme_shows_the_example_file():
    assert (ROOT / "examples" / "mine.py").read_text(encoding="utf-8") in PAGES[0].read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = target or page.name
        assert (page.parent / target).exists(), target
        if anchor:
            headings = re.findall(
                r"^#+ (.*)", (page.parent / target).read_text(encoding="utf-8"), re.MULTILINE
            )
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings], anchor
