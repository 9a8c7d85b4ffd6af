"""Writing and opening run folders. `results.json` marks a finished run, and lists its files."""

import json
import os
import re
import shutil
import signal
import threading
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jaxbias.errors import InputError, OutputError
from jaxbias.store.arrays import from_netcdf
from jaxbias.store.documents import refuse_newer, to_json

if TYPE_CHECKING:
    import xarray

RESULTS = "results.json"
REPORT = "report.html"
DEFAULT_PARENT = Path("jaxbias-runs")
_OPENING = b'{"format":'
_WRITTEN = (
    REPORT,
    "arrays/*.nc",
    "figures/*.pdf",
    "logs/*.jsonl.gz",
    "model.safetensors",
    "counts.parquet",
    "users.parquet",
    "verdicts.tex",
    "rollout.yaml",
    "replies.jsonl.gz",
)


@dataclass(frozen=True)
class Run:
    """A stored run. `results` is its results.json."""

    folder: Path
    results: dict[str, Any]

    def data(self, name: str) -> "xarray.Dataset":
        """The arrays stored under a name in results["arrays"], such as a claim's id."""
        arrays = self.results["arrays"]
        if name not in arrays:
            raise InputError(
                f"{self.folder} has no arrays for `{name}`. It has: {', '.join(arrays) or 'none'}"
            )
        try:
            return from_netcdf((self.folder / arrays[name]).read_bytes())
        except (OSError, ValueError, TypeError, IndexError) as error:
            raise InputError(f"{self.folder / arrays[name]} is missing or damaged: {error}") from error


def load_run(folder: str | os.PathLike[str]) -> Run:
    """Open a run folder written by this or any earlier release.

    `results` is what `--json` printed, and `data(name)` gives stored arrays as an xarray Dataset.

    Example:
        >>> import jaxbias as jb
        >>> claim = jb.Claim("square", "", {"x": jb.Range(0.0, 2.0)}, lambda x: x * x, jb.at_most(4.0))
        >>> run = jb.load_run(jb.verify(claim).save("my-run"))
        >>> float(run.data("square")["observed"].max())
        4.0
    """
    path = Path(folder) / RESULTS
    try:
        results = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{folder} is not a finished run: cannot read its {RESULTS} ({error})") from error
    stored = results.get("format") if isinstance(results, dict) else None
    if not isinstance(stored, int) or not {"files", "arrays"} <= results.keys():
        raise InputError(f"{path} was not written by jaxbias")
    refuse_newer(path, stored)
    return Run(Path(folder), results)


def new_folder(command: str) -> Path:
    return DEFAULT_PARENT / f"{command}-{datetime.now():%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:4]}"


def file_stems(names: Iterable[str]) -> dict[str, str]:
    """A safe file name for each name, distinct also where the file system ignores case."""
    stems: dict[str, str] = {}
    for name in names:
        stem = re.sub(r"[^A-Za-z0-9._-]+", "_", name).strip(".")[:80] or "_"
        taken = stem.lower() in map(str.lower, stems.values())
        stems[name] = f"{stem}~{len(stems)}" if taken else stem
    return stems


def check_writable(folder: Path, *, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse before any work is done, rather than after. An input is a file, or the folder of a run."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir():
        raise InputError(f"cannot write to {folder}: {existing} is a file")
    if not os.access(existing, os.W_OK):
        raise InputError(f"cannot write to {folder}: permission denied")
    _refuse_own_input(folder, inputs)
    if (folder / RESULTS).exists() and not overwrite:
        raise InputError(f"{folder} already holds a run. Choose another folder, or pass --overwrite")
    _refuse_strangers(folder, [REPORT])


def write_run(folder: Path, results: dict[str, Any], files: Mapping[str, bytes], *, overwrite: bool) -> None:
    """Write everything aside, then move it in, so that a failure leaves what was there."""
    check_writable(folder, overwrite=overwrite)
    _refuse_strangers(folder, files)
    is_new = not folder.exists()
    staging = (folder.parent if is_new else folder) / f".unfinished-{uuid.uuid4().hex}"
    contents = {**files, RESULTS: to_json(results | {"files": sorted(files)}).encode()}
    try:
        for name, content in contents.items():
            write_synced(staging / name, content)
        if is_new:
            staging.rename(folder)
            return
        # Other files in the folder stay. The marker goes first and comes back last.
        with _signals_held():
            for name in [RESULTS, *_own_files(folder)]:
                (folder / name).unlink(missing_ok=True)
            for name in contents:
                (folder / name).parent.mkdir(exist_ok=True)
                (staging / name).replace(folder / name)
    except OSError as error:
        raise OutputError(f"cannot write to {folder}: {error.strerror}") from error
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def write_synced(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def _signals_held() -> Iterator[None]:
    """Ctrl-C and SIGTERM wait until the block has ended. Only the main thread is ever interrupted by them."""
    received: list[int] = []
    held = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, lambda number, _: received.append(number)) for number in held}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])


def _own_files(folder: Path) -> list[str]:
    if not (folder / RESULTS).exists():
        return []
    try:
        listed = load_run(folder).results["files"]
    except InputError as error:
        if not (isinstance(error.__cause__, ValueError) and _was_cut_short(folder / RESULTS)):
            raise
        # Its list is lost, so its files are known by their names.
        listed = [
            path.relative_to(folder).as_posix() for pattern in _WRITTEN for path in folder.glob(pattern)
        ]
    return [name for name in listed if (folder / name).resolve().is_relative_to(folder.resolve())]


def _was_cut_short(results: Path) -> bool:
    """Ours all begin alike. Another program's results.json is never taken for one."""
    start = re.sub(rb"[\s\0]", b"", results.read_bytes()[:100])[: len(_OPENING)]
    return _OPENING.startswith(start)


def _refuse_own_input(folder: Path, inputs: Iterable[Path]) -> None:
    if not (folder / RESULTS).exists():
        return
    # os.path.exists is also false for a name that no file could have.
    for path in filter(os.path.exists, inputs):
        replaced = (folder / name for name in [".", RESULTS, *_own_files(folder)])
        if any(own.exists() and own.samefile(path) for own in replaced):
            raise InputError(
                f"writing to {folder} would replace or remove {path}, which is this run's own input. "
                "Choose another folder"
            )


def _refuse_strangers(folder: Path, names: Iterable[str]) -> None:
    own = set(_own_files(folder))
    for name in names:
        if name not in own and (folder / name).exists():
            raise InputError(
                f"{folder / name} exists and belongs to no finished run. Move it, or choose another folder"
            )
