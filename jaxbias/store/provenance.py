"""What a run needs to be repeated: versions, device, precision, seed and the hashes of its inputs."""

import hashlib
import platform
from collections.abc import Iterable
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

PACKAGES = ("jaxbias", "jax", "jaxlib", "numpy", "scipy", "optax")


class Provenance(dict[str, Any]):
    """As results.json holds it. `sources` are the paths that the run was made from, which saving it must spare."""

    sources: list[Path]


def provenance(
    *,
    precision: str,
    seed: int | None = None,
    inputs: Iterable[Path] = (),
    runs: Iterable[Path] = (),
    device: str | None = None,
) -> Provenance:
    """`runs` are folders that hold an input which was passed as an object. `device` is JAX's, by default."""
    files = list(dict.fromkeys(inputs))
    record = Provenance(
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        seed=seed,
        precision=precision,
        device=device or device_name(),
        versions={"python": platform.python_version()} | {name: version(name) for name in PACKAGES},
        inputs={str(path): f"sha256:{file_hash(path)}" for path in files},
    )
    record.sources = [path.absolute() for path in (*files, *runs)]
    return record


def device_name() -> str:
    import jax

    devices = jax.devices()
    kind, backend = devices[0].device_kind, devices[0].platform
    name = backend if kind == backend else f"{backend} ({kind})"
    return name if len(devices) == 1 else f"{len(devices)} × {name}"


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
