"""Writes three monthly files of made-up daily weather, for the guide to shrinking NetCDF output.

It needs xarray and netCDF4. The files are monthly/2001-01.nc, 2001-02.nc and 2001-03.nc.
"""

from pathlib import Path

import numpy as np
import xarray as xr

LATITUDES = np.linspace(-88.125, 88.125, 48)
LONGITUDES = np.linspace(0, 356.25, 96)
DIMS = "time", "lat", "lon"
RANDOM = np.random.default_rng(0)


def weather(days):
    """Waves that travel east, with some noise, between about -1 and 1."""
    day = (days - np.datetime64("2001-01-01")).astype(float)[:, None, None]
    latitude = np.radians(LATITUDES)[:, None]
    longitude = np.radians(LONGITUDES)
    waves = [
        np.sin(number * (longitude - 0.1 * day)) * np.cos(number * latitude + number**2) / number
        for number in range(1, 13)
    ]
    noise = RANDOM.normal(scale=0.02, size=waves[0].shape)
    return sum(waves) * np.cos(latitude) + noise


def month_of_weather(month):
    days = np.arange(month, month + 1, dtype="datetime64[D]")
    waves = weather(days)
    temperature = 250 + 50 * np.cos(np.radians(LATITUDES))[:, None] + 8 * waves
    rain = 2e-4 * np.maximum(waves, 0) ** 3
    variables = {
        "tas": (DIMS, temperature.astype(np.float32), {"units": "K"}),
        "pr": (DIMS, rain.astype(np.float32), {"units": "kg m-2 s-1"}),
    }
    coords = {
        "time": days.astype("datetime64[ns]"),
        "lat": ("lat", LATITUDES, {"units": "degrees_north"}),
        "lon": ("lon", LONGITUDES, {"units": "degrees_east"}),
    }
    return xr.Dataset(variables, coords)


Path("monthly").mkdir(exist_ok=True)
for month in np.arange("2001-01", "2001-04", dtype="datetime64[M]"):
    month_of_weather(month).to_netcdf(f"monthly/{month}.nc")
