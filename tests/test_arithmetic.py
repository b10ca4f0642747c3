"""Lazy arithmetic and derivatives, against NumPy and against analytic fields."""

import operator
import pickle

import fieldpack as fp
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from support import EXAMPLE, netcdf, real, write_series

RADIUS = 6.371e6
OPERATORS = [operator.add, operator.sub, operator.mul, operator.truediv, operator.pow]


def saved(coords, **variables):
    """A NetCDF file whose variables are functions of all its coordinates, in their order."""
    grids = np.meshgrid(*(values for values, _ in coords.values()), indexing="ij")
    data = {name: (list(coords), function(*grids)) for name, function in variables.items()}
    xr.Dataset(data, {name: (name, *coords[name]) for name in coords}).to_netcdf("in.nc")
    return fp.open("in.nc")


@pytest.mark.parametrize("operation", OPERATORS)
def test_each_operator_with_fields_and_numbers(operation):
    ds = saved({"x": (np.linspace(1, 2, 700), {})}, a=np.sqrt, b=np.log1p)
    a, b = ds["a"], ds["b"]
    for left, right in (a, b), (a, 3), (0.5, b), (np.float32(2), b), (a, np.int64(2)):
        result = operation(left, right)
        assert isinstance(result, fp.Field)
        expected = operation(np.asarray(left), np.asarray(right))
        assert_allclose(result[3:], expected[3:], 1e-15)
        assert_array_equal(pickle.loads(pickle.dumps(result))[...], result[...])


def test_an_array_reads_the_field_and_is_changed_in_place():
    rho = fp.open(EXAMPLE)["proton/vg_rho"]
    total = same = np.ones(rho.shape)
    total += rho
    assert total is same
    assert_array_equal(total, 1 + rho[...].astype("f8"))
    assert type(rho * total) is type(total * rho) is type(np.sqrt(rho)) is np.ndarray


def test_scales_and_fill_values_are_applied_first():
    stored = xr.DataArray([1.0, np.nan, 3.0], dims="x", name="t")
    stored.to_netcdf("in.nc", encoding={"t": {"dtype": "i2", "scale_factor": 0.5, "_FillValue": 9}})
    assert_array_equal((2 * fp.open("in.nc")["t"])[...], [2, np.nan, 6])


def test_vectors_on_a_refined_mesh_are_computed_leaf_by_leaf():
    ds = fp.open(real("vlsv/amr2_series.0000002.vlsv"))
    rho, v, b = (ds[name] for name in ("proton/vg_rho", "proton/vg_v", "vg_b_vol"))
    n, u, field = (each.leaves()[...].astype("f8") for each in (rho, v, b))
    pairs = [
        (rho * v, n[:, None] * u),
        (-v.cross(b), -np.cross(u, field)),
        (abs(v.dot(b)), np.abs((u * field).sum(1))),
        (fp.vector(rho, v.component(2)), np.stack([n, u[:, 2]], 1)),
    ]
    for lazy, expected in pairs:
        assert_allclose(lazy.leaves()[...], expected, 1e-9)


def test_a_series_less_its_first_step_is_packed_on_its_mesh():
    series = fp.open([real(f"vlsv/amr2_series.000000{step}.vlsv") for step in range(3)])
    b = series["fg_b"]
    change = b - b.at_step(0)
    assert change.units == "T"
    fp.pack(series.assign(change=change), "out.zarr", variables=["change"])
    stored = fp.open("out.zarr")["change"]
    assert_array_equal(stored[...], b[...] - b[0])
    assert stored.attrs["staggering"] == "face"


def test_fields_at_other_places_are_refused():
    ds, other = fp.open(EXAMPLE), fp.open(real("vlsv/multipop_2d.vlsv"))
    with pytest.raises(ValueError, match="not at the same places"):
        ds["fg_b"] + other["fg_b"]
    with pytest.raises(ValueError, match="same number of components"):
        ds["vg_ptensor"] * ds["vg_b_vol"]
    with pytest.raises(ValueError, match="needs a scalar"):
        ds["fg_b"].grad()
    with pytest.raises(TypeError):
        ds["fg_b"] + "1"


def test_uneven_coordinates_in_any_order_and_unit_match_numpy():
    rng = np.random.default_rng(0)
    depth, y, x = (np.cumsum(rng.uniform(1, 2, length)) for length in (5, 6, 7))
    coords = {
        "time": (np.arange(2.0), {}),
        "depth": (depth, {"units": "m", "positive": "down"}),
        "x": (x, {"units": "km"}),
        "y": (y[::-1], {"units": "m"}),
    }
    noise = dict.fromkeys("uvw", lambda *grids: rng.normal(size=grids[0].shape))
    ds = saved(coords, **noise)
    fp.pack(ds, "out.zarr")

    def slopes(name):
        up, east, north = np.gradient(ds[name][...], -depth, 1e3 * x, y[::-1], axis=(1, 2, 3))
        return east, north, up

    u, v, w = map(slopes, "uvw")
    for source in ds, fp.open("out.zarr"):
        wind = fp.vector(*(source[name] for name in "uvw"))
        assert_allclose(source["u"].grad()[...], np.stack(u, -1), atol=1e-12)
        assert_allclose(wind.div()[1, 2:4], (u[0] + v[1] + w[2])[1, 2:4], atol=1e-12)
        curl = np.stack([w[1] - v[2], u[2] - w[0], v[0] - u[1]], -1)
        assert_allclose(wind.curl()[...], curl, atol=1e-12)
    assert_allclose(ds["u"].select(1).grad()[...], np.stack(u, -1)[1], atol=1e-12)
    with pytest.raises(ValueError, match="differentiate first"):
        ds["u"].select(np.s_[:, :, ::-1]).grad()


def test_a_tilted_rotation_of_the_globe_has_its_vorticity_and_no_divergence():
    coords = {
        "lat": (np.arange(80.0, -81, -2), {"units": "degrees_north"}),
        "lon": (np.arange(0.0, 360, 2), {"units": "degrees_east"}),
    }

    def sin(degrees):
        return np.sin(np.radians(degrees))

    ds = saved(
        coords,
        u=lambda lat, lon: -RADIUS * sin(lat) * sin(90 - lon),
        v=lambda _, lon: RADIUS * sin(lon),
        vorticity=lambda lat, lon: 2 * sin(90 - lat) * sin(90 - lon),
    )
    wind = fp.vector(ds["u"], ds["v"])
    assert_allclose(wind.curl()[1:-1, :, 2], ds["vorticity"][1:-1], atol=2e-3)
    assert_allclose(wind.div()[1:-1], 0, atol=2e-3)


def test_coordinates_are_found_in_the_group_of_a_computed_field():
    x = np.array([0.0, 1, 3, 4])
    xr.Dataset({"a": ("x", 5 * x)}, {"x": x}).to_netcdf("in.nc", group="sea")
    assert_allclose((2 * fp.open("in.nc")["sea/a"]).grad()[...], [[10, 0, 0]] * 4)


def test_the_solvers_own_identities_hold_on_its_staggered_grid():
    ds = fp.open(real("vlsv/amr2_series.0000002.vlsv"))
    inner = np.s_[12:-12, 1:-1, 1:-1]
    change = ds["fg_e"].curl()
    assert (change.attrs["staggering"], change.units) == ("face", "(V/m)/m")
    scale = np.abs(change[inner]).max() / change.grid.spacing.min()
    assert np.abs(change.div()[inner]).max() < 1e-12 * scale


def test_a_linear_function_has_its_gradient_across_three_levels():
    ds = fp.open(real("vlsv/amr3.vlsv"))
    centres = ds.cell_centres(ds.cell_ids)
    ramp = ds["proton/vg_rho"].with_values(centres @ [1.0, 2.0, 3.0])
    # The ramp jumps where the box wraps around.
    low, high = np.reshape(ds.grid().extent, (2, 3))
    is_inside = (np.minimum(centres - low, high - centres) > 1.1 * ds.grid().spacing).all(1)
    assert len(set(ds.cell_levels(ds.cell_ids[is_inside]))) >= 3
    assert_allclose(ramp.grad().leaves()[...][is_inside] - [1, 2, 3], 0, atol=1e-9)


def test_a_step_and_a_coordinate_go_with_the_whole_array():
    days = (np.arange(3.0), {"units": "days since 2001-01-01"})
    coords = {"t": days, "y": (np.arange(4.0), {}), "x": (np.arange(5.0), {})}
    ds = saved(coords, a=lambda t, y, x: t * t + y * x)
    a = ds["a"]
    assert_array_equal((a - a.at_step(1))[...], a[...] - a[1])
    assert_array_equal((ds["y"] * a)[1:, 2:], (a[...] * ds["y"][...][:, None])[1:, 2:])

    xr.load_dataset("in.nc").isel(y=slice(None, None, -1)).to_netcdf("flipped.nc")
    with pytest.raises(ValueError, match="other coordinates for y"):
        a - fp.open("flipped.nc")["a"]
    with pytest.raises(ValueError, match="differentiate first"):
        a.select(np.s_[:, 2]).grad()


@pytest.mark.parametrize(
    ("units", "slope"), [("100km", 1e-5), ("1e3 m", 1e-3), ("Mm", 1e-6), ("hPa", 0), ("1", 0)]
)
def test_a_height_has_its_units_and_other_levels_are_held_fixed(units, slope):
    coords = {"z": (np.arange(3.0), {"units": units}), "x": (np.arange(4.0), {"units": "metres"})}
    gradient = saved(coords, a=lambda z, x: z + 2 * x)["a"].grad()
    assert_allclose(gradient[1, 1], [2, 0, slope])


def test_no_direction_is_dropped_in_silence():
    coords = {"z": (np.arange(3.0), {"units": "fathoms"}), "x": (np.arange(4.0), {"units": "m"})}
    with pytest.raises(ValueError, match="no known length"):
        saved(coords, a=np.add)["a"].grad()
    xr.Dataset({"a": (["y", "x"], np.ones((2, 3)))}, {"y": [0, 1]}).to_netcdf("bare.nc")
    with pytest.raises(ValueError, match="no coordinate for x"):
        fp.open("bare.nc")["a"].grad()

    fp.pack(EXAMPLE, "row.zarr", region="z=3")
    row = fp.open("row.zarr")
    assert not {"vg_j", "fg_j", "vg_e_hall"} & set(row.derived)
    with pytest.raises(ValueError, match="cut to one cell"):
        row["fg_b"].curl()


def test_two_parts_of_a_mesh_are_not_at_the_same_places():
    left, right = (fp.open(EXAMPLE).crop(region)["vg_b_vol"] for region in ("x=0:8", "x=8:16"))
    with pytest.raises(ValueError, match="not at the same places"):
        left - right


def test_what_is_masked_on_a_mesh_becomes_nan():
    rho = fp.open(EXAMPLE)["proton/vg_rho"]
    values = np.ma.masked_less(rho.leaves()[...], 1e5)
    assert values.mask.any()
    assert_array_equal((2 * rho.with_values(values)).leaves()[...], 2 * values.filled(np.nan))


def test_a_long_chain_stays_small_and_has_a_limit():
    doubled = total = rho = fp.open(EXAMPLE)["proton/vg_rho"]
    for _ in range(60):
        doubled = doubled + doubled
    assert len(doubled.name) < 300
    for _ in range(190):
        total = total + rho
    assert_allclose(total[:, 0, :], 191.0 * rho[:, 0, :].astype("f8"))
    with pytest.raises(ValueError, match="operations deep"):
        sum([rho] * 2000)


def test_a_distribution_keeps_its_axes():
    population = fp.open(EXAMPLE).population()
    f = population.vdf(population.cells[0]).field()
    assert (2 * f).dims == f.grad().dims[:3] == f.dims
    assert f.grad().units is None


def test_steps_are_not_paired_across_other_times():
    def air(path, times, units="days since 2000-01-01"):
        time = "time", np.float64(times), {"units": units}
        return fp.open(netcdf(path, time=time, air=("time x", np.ones((3, 2)), {})))["air"]

    daily = air("daily.nc", [0, 1, 2])
    assert not (daily - air("nearly.nc", [0, 1.01, 2]))[...].any()
    assert not (daily - air("hours.nc", [24, 48, 72], "hours since 1999-12-31 00:00"))[...].any()
    for other in air("weekly.nc", [0, 7, 14]), air("later.nc", [0, 1, 2], "days since 2001-01-01"):
        with pytest.raises(ValueError, match="other times"):
            daily - other
        assert not (daily - other.at_step(1))[...].any()

    paths = write_series(3)
    with pytest.raises(ValueError, match="other times"):
        fp.open(paths[:2])["fg_b"] - fp.open(paths[1:])["fg_b"]
    assert not (fp.open(paths)["fg_b"] - fp.open(paths)["fg_b"])[...].any()


def test_numpy_gets_physical_values():
    attrs = {"scale_factor": 0.01, "add_offset": 280.0}
    air = fp.open(netcdf("in.nc", air=("x", np.int16([1000, 2000]), attrs)))["air"]
    assert_allclose(air - np.full(2, 273.0), [17, 27])
    assert_allclose(np.full(2, 2.0) * air, [580, 600])
    assert np.mean(air) == pytest.approx(295)
    assert list(air[...]) == [1000, 2000]
