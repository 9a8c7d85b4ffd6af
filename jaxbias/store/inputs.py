"""Reading a file that a user names."""

from pathlib import Path

from jaxbias.errors import InputError


def read_bounded(path: Path, most_bytes: int) -> bytes:
    """Refuses a file that is too large before reading it."""
    try:
        with path.open("rb") as file:
            content = b"" if path.stat().st_size > most_bytes else file.read(most_bytes + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if max(len(content), path.stat().st_size) > most_bytes:
        raise InputError(f"{path} is past the limit of {most_bytes / 2**20:,.0f} MiB")
    return content
