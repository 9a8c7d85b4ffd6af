"""Labelled arrays, and their NetCDF file. Importing xarray takes longer than a small run, so writing does without."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote

import numpy as np

if TYPE_CHECKING:
    import xarray


@dataclass(frozen=True)
class Arrays:
    """The arguments of an `xarray.Dataset`."""

    variables: Mapping[str, tuple[Any, Any]]
    """The dimensions and the values of each."""
    coordinates: Mapping[str, Any] = field(default_factory=dict)
    attributes: Mapping[str, str] = field(default_factory=dict)

    def dataset(self) -> "xarray.Dataset":
        import xarray

        return xarray.Dataset(self.variables, self.coordinates, dict(self.attributes))

    def to_netcdf(self) -> bytes:
        from scipy.io import netcdf_file

        everything = {**self.variables, **{name: (name, values) for name, values in self.coordinates.items()}}
        with netcdf_file(buffer := io.BytesIO(), "w", version=2) as file:
            for name, text in self.attributes.items():
                setattr(file, name, text.encode())
            for name, (dimensions, given) in everything.items():
                values, attributes = _storable(np.asarray(given))
                names = list(map(_quoted, [dimensions] if isinstance(dimensions, str) else dimensions))
                names += [f"string{values.shape[-1]}"] if "_Encoding" in attributes else []
                for dimension, size in zip(names, values.shape, strict=True):
                    if dimension not in file.dimensions:
                        file.createDimension(dimension, size)
                variable = file.createVariable(_quoted(name), values.dtype, names)
                variable[...] = values
                variable._attributes.update(attributes)
            file.flush()
            return buffer.getvalue()


def from_netcdf(content: bytes) -> "xarray.Dataset":
    import xarray

    dataset = xarray.load_dataset(io.BytesIO(content), engine="scipy")
    names = map(str, {*dataset.variables, *dataset.dims})
    return dataset.rename({name: unquote(name.replace("u%", "%", 1)) for name in names if "%" in name})


def _quoted(name: str) -> str:
    """SciPy writes names as Latin-1, so a parameter called σ is stored percent-encoded."""
    return name if name.isascii() else quote(name).replace("%", "u%", 1)


def _storable(values: np.ndarray) -> tuple[np.ndarray, dict[str, str]]:
    """NetCDF 3 has no text, truth values or 64-bit integers. The attributes tell xarray what was meant."""
    if values.dtype.kind in "UO":
        text = np.char.encode(values.astype(str), "utf-8")
        return text[..., None].view("S1"), {"_Encoding": "utf-8"}
    if values.dtype.kind == "b":
        return values.astype(np.int8), {"dtype": "bool"}
    if values.dtype.kind in "iu" and np.all(np.abs(values) < 2**31):
        return values.astype(np.int32), {}
    return values.astype(np.float32 if values.dtype == np.float32 else float), {}
