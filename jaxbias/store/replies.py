"""A model's replies, written down as they come, so that none is paid for twice."""

import gzip
import hashlib
import json
import threading
from pathlib import Path
from typing import Any

from jaxbias.errors import InputError
from jaxbias.store.documents import plain, refuse_newer
from jaxbias.store.json_lines import opened

FORMAT = 1
REPLIES, UNFINISHED_REPLIES = "replies.jsonl.gz", "unfinished-replies.jsonl"


class ReplyLog:
    """Records by key. With no folder they are kept in memory alone."""

    def __init__(self, folder: Path | None, *, resume: bool) -> None:
        if folder is None and resume:
            raise InputError("resume=True needs the folder of the replies, as checkpoint=")
        self._path, self._mode = folder and folder / UNFINISHED_REPLIES, "ab" if resume else "wb"
        self._records: dict[str, dict[str, Any]] = {}
        self._lock = threading.Lock()
        for name in (REPLIES, UNFINISHED_REPLIES):
            if folder and resume and (folder / name).is_file():
                self._read(folder / name)

    def get(self, key: str) -> dict[str, Any] | None:
        return self._records.get(key)

    def put(self, key: str, record: dict[str, Any]) -> None:
        with self._lock:
            record = self._records[key] = {"format": FORMAT, "key": key, **plain(record)}
            if self._path is None:
                return
            try:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                # The line break comes first, so that it also ends a line that a crash cut short.
                with self._path.open(self._mode) as file:
                    file.write(b"\n" + json.dumps(record).encode())
            except OSError as error:
                raise InputError(f"cannot write {self._path}: {error.strerror}") from None
            self._mode = "ab"

    def files(self) -> dict[str, bytes]:
        """As a finished run holds it."""
        lines = "".join(f"{json.dumps(record)}\n" for record in self._records.values())
        return {REPLIES: gzip.compress(lines.encode(), mtime=0)}

    def _read(self, path: Path) -> None:
        with opened(path) as file:
            for line in file:
                try:
                    record = json.loads(line)
                    key, version = record["key"], int(record["format"])
                except (ValueError, KeyError, TypeError):
                    continue  # cut short by a crash, so that prompt is asked again
                refuse_newer(path, version, FORMAT)
                self._records[key] = record


def key_of(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]
