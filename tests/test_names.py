"""Names come back as they were, and none is ever another's."""

import fieldpack as fp
import h5py
import numpy as np
import xarray as xr
import zarr


def test_names_that_differ_in_case_both_stay():
    source = xr.Dataset({"T": ("t", np.arange(8.0) + 280)}, {"t": np.arange(8) / 2})
    fp.pack(source, "out.zarr")
    xr.testing.assert_equal(xr.open_zarr("out.zarr"), source)


def test_a_coordinate_keeps_a_name_that_another_variable_would_lose():
    source = xr.Dataset({"v": ("E>0", np.arange(3.0))}, {"E>0": [1, 2, 4]})
    fp.pack(source, "out.zarr")
    xr.testing.assert_equal(xr.open_zarr("out.zarr"), source)


def test_a_path_that_is_a_variables_name_holds_that_variable():
    rng = np.random.default_rng(0)
    parts = ["u", "U", "u_", "u?", "u*", "u_2", "u__2", "v", "", "x" * 60, "x" * 61]
    for _ in range(30):
        names = {"/".join(rng.choice(parts, rng.integers(1, 3))) for _ in range(12)}
        arrays = {name: np.array([number]) for number, name in enumerate(sorted(names))}
        fp.pack(arrays, "out.zarr", overwrite=True)
        assert {name: field[...] for name, field in fp.open("out.zarr").items()} == arrays
        for path, node in zarr.open_group("out.zarr").members(max_depth=None):
            if isinstance(node, zarr.Array) and path in arrays:
                assert node[...] == arrays[path]


def test_groups_whose_paths_would_clash_stay_apart():
    with h5py.File("in.h5", "w") as file:
        for number, name in enumerate(["E<10", "E>10", "E_10", "E?10/empty"]):
            file.create_group(name).attrs["number"] = number
        file["E<10/v"], file["E>10/v"] = [1], [2]
    fp.pack("in.h5", "out.zarr")

    def groups(path):
        return {group["name"]: group["attributes"] for group in fp.open(path).description["groups"]}

    assert groups("out.zarr") == groups("in.h5")
    assert zarr.open_group("out.zarr/E_10").attrs["number"] == 2
    fp.verify("out.zarr", "in.h5")
