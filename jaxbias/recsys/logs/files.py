"""Opening a file that may be compressed, and copying it for DuckDB."""

import bz2
import codecs
import contextlib
import gzip
import lzma
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from jaxbias.errors import InputError

MAX_BYTES = 2**37
PIECE = 2**20
_PACKED: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_SPARE_SPACES = re.compile(r"(?m)^ +| +(?= )")


@contextlib.contextmanager
def opened(path: Path, encoding: str | None) -> Iterator[Any]:
    try:
        codecs.lookup(encoding or "utf-8")
        if not path.is_file():
            raise InputError("there is no such file")
        if path.stat().st_size > MAX_BYTES:
            raise _too_large()
        with path.open("rb") as file:
            head = file.peek(10)
            if head.startswith(b"\x28\xb5\x2f\xfd"):
                raise InputError(
                    "this is compressed with Zstandard, which is not read. Unpack it, or use gzip"
                )
            unpack = next((opener for mark, opener in _PACKED.items() if re.match(mark, head)), None)
            yield unpack(file) if unpack else file
    except UnicodeError:
        raise InputError(
            f"this is not {encoding or 'UTF-8'} text. Name its encoding with --encoding, such as utf-16 or windows-1252"
        ) from None
    except (EOFError, zlib.error, gzip.BadGzipFile, lzma.LZMAError) as error:
        raise InputError(f"the file is damaged: {error}") from None
    except OSError as error:
        if error.errno is None:  # as bz2 has it
            raise InputError(f"the file is damaged: {error}") from None
        raise InputError(f"cannot read it, or copy it to TMPDIR: {error.strerror}") from None
    except LookupError as error:
        if type(error) is not LookupError:
            raise
        raise InputError(f"--encoding {encoding} is no text encoding that Python knows") from None


def _too_large() -> InputError:
    return InputError(f"the file is past the limit of {MAX_BYTES // 2**30} GiB")


def write_copy(
    copy: Path, head: str | bytes, rest: IO[Any], *, last: bytes = b"", aligned: bool = False
) -> Path:
    """If `aligned`, a run of spaces becomes one."""
    with copy.open("wb") as file:
        piece = head or rest.read(PIECE)
        while piece:
            if aligned:
                piece = _SPARE_SPACES.sub("", piece + rest.readline(PIECE))
            file.write(piece.encode() if isinstance(piece, str) else piece)
            if file.tell() > MAX_BYTES:
                raise _too_large()
            piece = rest.read(PIECE)
        file.write(last)
    return copy


def contains(copy: Path, pattern: re.Pattern[bytes]) -> bool:
    with copy.open("rb") as file:
        return any(map(pattern.search, iter(lambda: file.read(PIECE) + file.readline(PIECE), b"")))
