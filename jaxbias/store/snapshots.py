"""One file of arrays with a JSON document: a model, or a checkpoint. It is atomic, summed, and holds no pickle."""

import hashlib
import json
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from jaxbias.errors import InputError
from jaxbias.store.documents import refuse_newer
from jaxbias.store.runs import write_synced

FORMAT = 1
CHECKPOINT = "checkpoint.safetensors"
_DOCUMENT = "document.json"

Arrays = Mapping[str, np.ndarray]


def to_snapshot(kind: str, document: Mapping[str, Any], arrays: Arrays) -> bytes:
    # The document is a tensor, because safetensors limits its own header.
    tensors = {name: np.array(array, order="C") for name, array in arrays.items()}
    tensors[_DOCUMENT] = np.frombuffer(json.dumps(document).encode(), np.uint8)
    return safetensors.numpy.save(tensors, {"kind": kind, "format": str(FORMAT), "sha256": digest(tensors)})


def write_snapshot(path: Path, kind: str, document: Mapping[str, Any], arrays: Arrays) -> None:
    """A failure leaves the file as it was."""
    aside = path.with_name(f".unfinished-{path.name}-{uuid.uuid4().hex}")
    try:
        write_synced(aside, to_snapshot(kind, document, arrays))
        aside.replace(path)
    except OSError as error:
        kept = " The last checkpoint is kept: make room, and go on with --resume" if path.exists() else ""
        raise InputError(f"cannot write {path}: {error.strerror}.{kept}") from None
    finally:
        aside.unlink(missing_ok=True)


def read_snapshot(path: Path, kind: str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            about = file.metadata() or {}
            if about.get("kind") != kind:
                raise InputError(f"{path} is not a {kind} of jaxbias")
            refuse_newer(path, int(about["format"]), FORMAT)
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if digest(tensors) != about["sha256"]:
            raise ValueError("its contents do not match their checksum")
    except InputError:
        raise
    except (OSError, ValueError, TypeError, KeyError, safetensors.SafetensorError) as error:
        raise InputError(f"{path} is damaged: {error}") from None
    return json.loads(tensors.pop(_DOCUMENT).tobytes()), tensors


def digest(arrays: Arrays) -> str:
    total = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        total.update(f"{name} {array.dtype} {array.shape}".encode())
        total.update(np.ascontiguousarray(array).data)
    return total.hexdigest()


def group(prefix: str, arrays: Mapping[str, Any]) -> dict[str, np.ndarray]:
    return {f"{prefix}/{name}": np.asarray(array) for name, array in arrays.items()}


def ungroup(prefix: str, arrays: Arrays) -> dict[str, np.ndarray]:
    return {
        name.removeprefix(f"{prefix}/"): array
        for name, array in arrays.items()
        if name.startswith(f"{prefix}/")
    }
