"""What every verb's result can do: become JSON, show in a notebook, and save itself as a run folder."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from jaxbias.errors import printable
from jaxbias.report.page import Page
from jaxbias.store import runs
from jaxbias.store.arrays import Arrays
from jaxbias.store.documents import FORMAT, plain
from jaxbias.store.provenance import Provenance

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
        files[runs.REPORT] = to_html(page, svgs).encode()
        runs.write_run(folder, self.to_dict() | {"arrays": arrays}, files, overwrite=overwrite)
        self._saved_in += (folder.absolute(),)
        return folder

    def _repr_html_(self) -> str:
        from jaxbias.report.drawing import render
        from jaxbias.report.html import to_html

        page = self._notebook_page()
        return to_html(page, {plot.name: render(plot, ("svg",))["svg"] for plot in page.plots}, fragment=True)

    def __repr__(self) -> str:
        return printable("\n".join(self._summary()))

    @abstractmethod
    def _results(self) -> dict[str, Any]: ...

    @abstractmethod
    def _page(self) -> Page: ...

    def _summary(self) -> Sequence[str]:
        page = self._page()
        return [*(page.conclusion.lines if page.conclusion else []), *page.summary]

    def _notebook_page(self) -> Page:
        return self._page()

    def _datasets(self) -> Mapping[str, Arrays]:
        return {}

    def _files(self) -> dict[str, bytes]:
        return {}


def folders_of(*given: object) -> list[Path]:
    """Where the results among these were saved."""
    return [folder for one in given if isinstance(one, Outcome) for folder in one._saved_in]


class Recorded(Outcome):
    """A result whose JSON is complete when its job ends."""

    def __init__(self, found: dict[str, Any], record: Provenance) -> None:
        self._found, self._provenance = found, record

    def _results(self) -> dict[str, Any]:
        return self._found
