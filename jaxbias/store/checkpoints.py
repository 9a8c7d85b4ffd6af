"""The checkpoint of unfinished work, which only the same work may take up."""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from jaxbias.errors import InputError
from jaxbias.store.replies import UNFINISHED_REPLIES
from jaxbias.store.snapshots import CHECKPOINT, Arrays, read_snapshot, write_snapshot

RULES_KEY = "the rules"
"""In a description of work. What was done under other rules is of no use, and is no reason to refuse."""


def check_resumable(folder: Path | None, *, resume: bool, overwrite: bool) -> None:
    """Refuse before any work is done, rather than after."""
    if folder is None:
        if resume:
            raise InputError("--resume needs the folder of the unfinished run, as --out")
    elif any((folder / name).exists() for name in (CHECKPOINT, UNFINISHED_REPLIES)) and not (
        resume or overwrite
    ):
        raise InputError(
            f"{folder} holds an unfinished run. Go on with --resume, or start again with --overwrite"
        )


class Checkpoint:
    """`work` names everything that the result depends on. Resuming where there is no checkpoint yet starts afresh."""

    def __init__(self, folder: Path, kind: str, work: Mapping[str, Any], *, resume: bool) -> None:
        self._path, self._kind, self._work = folder / CHECKPOINT, f"{kind} checkpoint", dict(work)
        self.state: dict[str, Any] = {}
        self.arrays: dict[str, np.ndarray] = {}
        if resume and self._path.exists():
            document, arrays = read_snapshot(self._path, self._kind)
            if (before := document["work"]).get(RULES_KEY) != self._work.get(RULES_KEY):
                return
            self.state, self.arrays = document["state"], arrays
            if changed := [name for name in before | self._work if before.get(name) != self._work.get(name)]:
                raise InputError(
                    f"cannot resume {folder}, because this has changed: {', '.join(changed)}. Run it as it was, "
                    "or start again with --overwrite"
                )

    def write(self, state: Mapping[str, Any], arrays: Arrays) -> None:
        write_snapshot(self._path, self._kind, {"work": self._work, "state": state}, arrays)


def open_checkpoint(
    folder: str | os.PathLike[str] | None, kind: str, work: Mapping[str, Any], *, resume: bool
) -> Checkpoint | None:
    if folder is None and resume:
        raise InputError("resume=True needs the folder of the checkpoint, as checkpoint=")
    return None if folder is None else Checkpoint(Path(folder), kind, work, resume=resume)


def discard_checkpoint(folder: Path) -> None:
    """With what a kill in the middle of a write left behind."""
    with contextlib.suppress(OSError):
        for path in [
            folder / CHECKPOINT,
            folder / UNFINISHED_REPLIES,
            *folder.glob(f".unfinished-{CHECKPOINT}-*"),
        ]:
            path.unlink(missing_ok=True)
