"""What every verb's result can do: become JSON, show in a notebook, and save itself as a run folder."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from jaxbias.errors import InputError, printable, suggest
from jaxbias.report.page import Page, Plot
from jaxbias.store import runs
from jaxbias.store.arrays import Arrays
from jaxbias.store.documents import FORMAT, fields_of, plain
from jaxbias.store.provenance import Provenance

Found = TypeVar("Found")
Reporter = Callable[[str, float], None]
"""Told the current step, and the share of the whole job that is done."""


def silent(_step: str, _share: float) -> None:
    pass


class Outcome(ABC):
    _command: ClassVar[str]
    _provenance: Provenance
    _saved_in: tuple[Path, ...] = ()

    @property
    def ok(self) -> bool:
        """Whether the command would exit 0."""
        return True

    def to_dict(self) -> dict[str, Any]:
        """The document that `--json` prints."""
        return plain(
            {"format": FORMAT, "command": self._command, **self._results(), "provenance": self._provenance}
        )

    def save(
        self,
        folder: str | os.PathLike[str] | None = None,
        *,
        overwrite: bool = False,
        progress: Reporter = silent,
    ) -> Path:
        """Write a run folder, by default a new one under jaxbias-runs/, and return its path."""
        from jaxbias.report.drawing import FORMATS, render
        from jaxbias.report.html import to_html

        folder = runs.new_folder(self._command) if folder is None else Path(folder)
        runs.check_writable(folder, overwrite=overwrite, inputs=self._provenance.sources)
        page, datasets = self._page(), self._datasets()
        stems = runs.file_stems(dict.fromkeys([*datasets, *(plot.name for plot in page.plots)]))
        arrays = {name: f"arrays/{stems[name]}.nc" for name in datasets}
        files = {arrays[name]: dataset.to_netcdf() for name, dataset in datasets.items()} | self._files()
        svgs = {}
        for done, plot in enumerate(page.plots):
            progress("drawing figures", done / len(page.plots))
            images = plot.images or render(plot, FORMATS)
            svgs[plot.name], files[f"figures/{stems[plot.name]}.pdf"] = images["svg"], images["pdf"]
        files[runs.REPORT] = to_html(page, svgs, stems).encode()
        runs.write_run(folder, self.to_dict() | {"arrays": arrays}, files, overwrite=overwrite)
        self._saved_in += (folder.absolute(),)
        return folder

    def figure(self, path: str | os.PathLike[str], name: str | None = None) -> Path:
        """Write a figure for a paper: a PDF of one panel, a column wide, with no diagnostics.

        `name` is a claim's id, or that of a file in a run folder's figures/. By default it is the first.
        """
        from jaxbias.report.drawing import render
        from jaxbias.report.paper_figure import for_a_paper

        plots, path = self._plots_for_a_paper(), _with_suffix(path, ".pdf")
        if name is not None and name not in plots:
            raise InputError(
                f"this result has no figure called `{name}`.{suggest(name, plots) or f' It has: {list(plots)[:8]}'}"
            )
        if not plots or (plot := plots[name or next(iter(plots))]()) is None:
            raise InputError("this result has no values to draw")
        return _written(path, render(for_a_paper(plot), ("pdf",))["pdf"])

    def table(self, path: str | os.PathLike[str]) -> Path:
        """Write its main table as LaTeX, to `\\input` in a paper."""
        return _written(_with_suffix(path, ".tex"), self._latex_table().encode())

    def _repr_html_(self) -> str:
        from jaxbias.report.drawing import render
        from jaxbias.report.html import to_html

        page = self._notebook_page()
        return to_html(
            page, {plot.name: render(plot, ("svg",))["svg"] for plot in page.plots}, {}, fragment=True
        )

    def __repr__(self) -> str:
        return printable("\n".join(self._summary()))

    @abstractmethod
    def _results(self) -> dict[str, Any]: ...

    @abstractmethod
    def _page(self) -> Page: ...

    def _summary(self) -> Sequence[str]:
        page = self._page()
        to_paste = (
            code for section in page.sections if section.in_terminal for code in section.commands.values()
        )
        return [*(page.conclusion.lines if page.conclusion else []), *page.summary, *to_paste]

    def _notebook_page(self) -> Page:
        return self._page()

    def _plots_for_a_paper(self) -> dict[str, Callable[[], Plot | None]]:
        return {plot.name: lambda plot=plot: plot for plot in self._page().plots}  # type: ignore[misc]

    def _latex_table(self) -> str:
        from jaxbias.report.latex import page_table

        return page_table(self._page())

    def _datasets(self) -> Mapping[str, Arrays]:
        return {}

    def _files(self) -> dict[str, bytes]:
        return {}


def _with_suffix(path: str | os.PathLike[str], suffix: str) -> Path:
    """So that a slip cannot replace a file of another kind."""
    if Path(path).suffix.lower() != suffix:
        raise InputError(f"{path} must end in {suffix}")
    return Path(path).expanduser()


def _written(path: Path, content: bytes) -> Path:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    return path


def folders_of(*given: object) -> list[Path]:
    """Where the results among these were saved."""
    return [folder for one in given if isinstance(one, Outcome) for folder in one._saved_in]


class Recorded(Outcome, Generic[Found]):
    """A result that is complete when its job ends. The fields of that dataclass are the keys of its JSON."""

    def __init__(self, found: Found, record: Provenance) -> None:
        self._found, self._provenance = found, record

    def _results(self) -> dict[str, Any]:
        return fields_of(self._found)
