"""`--chunks` by the names of dimensions, for single variables, and along time."""

import fieldpack as fp
import numpy as np
import pytest
import xarray as xr
import zarr
from growing import assert_close, concatenated, months
from numpy.testing import assert_array_equal
from support import assert_within, counting_reads, files, refusal, run, stock, wave, write_series

pytestmark = pytest.mark.filterwarnings("ignore::fieldpack.PackWarning")


def chunks(name, store="out.zarr"):
    return zarr.open_array(f"{store}/{name}").chunks


def test_chunks_go_by_dimension_and_a_variables_own_win():
    paths = months(3)
    rules = ["--chunks", "count:-1,4,-1", "--chunks", "time=-1,lat=8,lon=8"]
    run("pack", *paths, "out.zarr", "--abs", 0.01, *rules)
    assert chunks("tas") == (90, 8, 8)
    assert chunks("count") == (90, 4, 48)
    assert chunks("orography") == (8, 8)
    assert_close(xr.open_zarr("out.zarr"), concatenated(paths), 0.01)
    fp.verify("out.zarr", paths)

    same = {"count": (-1, 4, -1), "time": -1, "lat": 8, "lon": 8}
    fp.pack(paths, "python.zarr", abs=0.01, chunks=same)
    assert files("python.zarr/tas") == files("out.zarr/tas")
    assert chunks("count", "python.zarr") == (90, 4, 48)


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("latt=8", 'did you mean "lat"'),
        ("tass:8,8,8", 'did you mean "tas"'),
        ("tas:8", "suits no variable: tas"),
        ("orography:time=1", "dimension"),
        ("lat=0", "length 0"),
        ("lat=8,8", "with every length or with none"),
    ],
)
def test_a_rule_that_suits_nothing_is_refused(rule, cause):
    assert cause in refusal("pack", *months(1), "out.zarr", "--chunks", rule, status=None)


def arrays(count):
    values = wave((count, 64, 64)) * np.arange(1, count + 1, dtype="f4")[:, None, None]
    paths = [f"{step}.npy" for step in range(count)]
    for path, step in zip(paths, values, strict=True):
        np.save(path, step)
    return paths, values


def test_a_series_is_reshaped_along_time_and_back_with_few_reads():
    paths, values = arrays(100)
    with counting_reads() as reads:
        fp.pack(paths, "out.zarr", chunks=(-1, 8, 8))
        fp.verify("out.zarr", paths)
        fp.pack("out.zarr", "back.zarr", chunks={"time": 1})
    assert reads.bytes < 15 * values.nbytes
    assert (chunks("data"), chunks("data", "back.zarr")) == ((100, 8, 8), (1, 64, 64))
    assert_array_equal(stock("out.zarr"), values)
    assert_array_equal(stock("back.zarr"), values)

    field = fp.open("out.zarr")["data"]
    with counting_reads() as reads:
        assert_array_equal(field[:, 5, 5], values[:, 5, 5])
    assert reads.bytes < values.nbytes / 20
    assert_array_equal(fp.open("out.zarr").step(7)["data"][...], values[7])


def test_each_step_keeps_the_bound_of_its_own_range_in_a_shared_chunk():
    paths, values = arrays(20)
    fp.pack(paths[:13], "out.zarr", rel_range=1e-3, chunks={"time": 8})
    fp.pack(paths[13:], "out.zarr", append=True)
    assert chunks("data")[0] == 8
    for found, original in zip(stock("out.zarr"), values, strict=True):
        assert_within(found, original, "rel_range", 1e-3)
    for source in paths, paths[12]:
        fp.verify("out.zarr", source)


def test_only_grids_of_a_run_span_steps():
    paths = write_series(3)
    fp.pack(paths, "out.zarr", rel_value=1e-3, chunks={"time": -1, "x": 4})
    assert chunks("fsgrid/fg_b")[:2] == (3, 4)
    assert chunks("vg/level0/proton__vg_rho")[:2] == (1, 4)
    fp.verify("out.zarr", paths)
