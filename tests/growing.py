"""Inputs that come one after another in time."""

import numpy as np
import pandas as pd
import xarray as xr
from support import wave


def month(number):
    """A month of daily maps. xarray counts its times from its own first day."""
    start = pd.Timestamp(2001, 1, 1) + pd.DateOffset(months=number)
    times = pd.date_range(start, periods=start.days_in_month)
    maps = ("time", "lat", "lon")
    values = wave((len(times), 40, 48), seed=number).astype("f4")
    data = xr.Dataset(
        {
            "tas": (maps, values + 280, {"units": "K"}),
            "count": (maps, (values > 0).astype("i2")),
            "flag": ("time", np.arange(len(times), dtype="i1")),
            "orography": (maps[1:], wave((40, 48), seed=99).astype("f4")),
        },
        {"time": times, "lat": np.arange(40.0), "lon": np.arange(48.0)},
        {"title": "a run", "history": f"month {number}"},
    )
    data["flag"].encoding["_FillValue"] = -1
    return data


def months(count):
    paths = [f"month{number}.nc" for number in range(count)]
    for number, path in enumerate(paths):
        month(number).to_netcdf(path)
    return paths


def concatenated(paths):
    """What xarray makes of the files."""
    parts = [xr.load_dataset(path) for path in paths]
    return xr.concat(parts, "time", data_vars="minimal", coords="minimal", compat="equals")


def assert_close(found, expected, bound):
    xr.testing.assert_allclose(found.load(), expected, rtol=0, atol=bound)
