import numpy as np
import xarray

from jaxbias.store.arrays import Arrays, from_netcdf


def test_xarray_reads_back_every_kind_of_array():
    variables = {
        "σ²": (("mask", "n"), np.array([[0.1, np.nan], [np.inf, -0.0]])),
        "single": ("n", np.array([0.1, 2], np.float32)),
        "met": ("n", [True, False]),
        "alone": ((), np.array(3.5)),
    }
    arrays = Arrays(variables, {"mask": ["", "é→"], "n": np.array([1, 2**40])}, {"kept": "ü"})
    found = from_netcdf(arrays.to_netcdf())
    xarray.testing.assert_identical(found, arrays.dataset())
    assert (found["met"].dtype, found["single"].dtype) == (bool, np.float32)
