"""The two encodings in a run folder: strict JSON, and NetCDF for arrays."""

import io
import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote

import numpy as np

from jaxbias.errors import InputError

if TYPE_CHECKING:
    import xarray

FORMAT = 1


def refuse_newer(path: Path, stored: int, newest: int = FORMAT) -> None:
    if stored > newest:
        raise InputError(
            f"{path} has format {stored}, and this release reads up to {newest}. Upgrade jaxbias"
        )


def plain(value: Any) -> Any:
    """The value in JSON's own types. NaN and infinity, which JSON lacks, become null."""
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind == "f" and not np.isfinite(value).all():
            return np.where(np.isfinite(value), value, np.array(None)).tolist()
        return value.tolist()
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def to_json(document: dict[str, Any]) -> str:
    return json.dumps(plain(document), indent=1, allow_nan=False) + "\n"


def to_netcdf(dataset: "xarray.Dataset") -> bytes:
    # SciPy writes names as Latin-1, so a parameter called σ is stored percent-encoded.
    renamed = dataset.rename(
        {name: quote(str(name)).replace("%", "u%", 1) for name in _names(dataset) if not str(name).isascii()}
    )
    wide = {
        name: renamed[name].astype(float)
        for name in renamed.variables
        if _needs_64_bits(renamed[name].values)
    }
    return bytes(renamed.assign(wide).to_netcdf(engine="scipy"))


def from_netcdf(content: bytes) -> "xarray.Dataset":
    import xarray

    dataset = xarray.load_dataset(io.BytesIO(content), engine="scipy")
    return dataset.rename(
        {name: unquote(str(name).replace("u%", "%", 1)) for name in _names(dataset) if "%" in str(name)}
    )


def _names(dataset: "xarray.Dataset") -> set[Any]:
    return {*dataset.variables, *dataset.dims}


def _needs_64_bits(values: np.ndarray) -> bool:
    """NetCDF 3 has no 64-bit integers."""
    return values.dtype.kind in "iu" and bool(np.any(np.abs(values) >= 2**31))
