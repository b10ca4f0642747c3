"""What a user of Vlasiator does, on files on which nothing was tuned.

The peer is pyvlasiator on the original file, with NumPy, SciPy and matplotlib. We read the store.
"""

import subprocess
from collections.abc import Callable, Iterator

import fieldpack as fp
import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from pyvlasiator.vlsv import Vlsv
from scipy import ndimage

from .. import magnetosphere
from ..magnetosphere import Run
from .programs import save_boxes, save_points
from .task import Task

SMALL = Run("small", base=(14, 10, 10), reach=(16,), ranks=(2, 2, 1), noise=0.01)
LARGE = Run("large", base=(44, 36, 34), reach=(9, 3), ranks=(6, 4, 4), noise=0.01)
BOUND = 1e-3
MU_0 = 1.25663706e-6
PROTON_CHARGE_PER_MASS = 1.60217653e-19 / 1.67262158e-27
POINT_COUNT = 100_000
PATH_COUNT = 1000
PATH_STEPS = 300

#: Gives a vector at each of some points.
Sampler = Callable[[np.ndarray], np.ndarray]


def write(run: Run) -> str:
    """Writes in.vlsv and its store. Returns a title."""
    magnetosphere.write(run, "in.vlsv", "refined.vlsv")
    packed = fp.pack("in.vlsv", "ours.zarr", rel_value=BOUND, overwrite=True)
    return f"VLSV of {packed.source_bytes / 1e6:.3g} MB"


def write_small() -> str:
    return write(SMALL)


def write_large() -> str:
    return write(LARGE)


def ours(name: str) -> fp.Field:
    return fp.open("ours.zarr")[name]


def ours_in_xarray(name: str, **options: object):
    return xr.open_dataset("ours.zarr", engine="fieldpack", **options)[name]


def theirs(name: str) -> np.ndarray:
    return Vlsv("in.vlsv").read_variable(name)


def share_of_largest(values: np.ndarray, share: float = BOUND) -> float:
    return share * float(np.abs(values).max())


def their_plane(grid: fp.Grid, compute: Callable[[Vlsv], np.ndarray]) -> np.ndarray:
    """The middle plane across y, of what `compute` gives for all cells of the refined mesh."""
    y_axis = 1
    low, high = grid.extent[y_axis::3]
    y = grid.centres(y_axis)[grid.shape[y_axis] // 2]
    file = Vlsv("in.vlsv")
    ids, rows = file.getslicecell(y - low, y_axis, low, high)
    return file.refineslice(ids, compute(file)[rows], y_axis).T[:, None, :]


def their_sampler(name: str, grid: fp.Grid, offsets: np.ndarray) -> Sampler:
    """`offsets` has a row for each component, with its place in its cell."""
    components = np.moveaxis(theirs(name), -1, 0).astype("f8")

    def sample(points: np.ndarray) -> np.ndarray:
        in_cells = (points - grid.extent[:3]) / grid.spacing
        columns = [
            ndimage.map_coordinates(values, (in_cells - offset).T, order=1, mode="nearest")
            for values, offset in zip(components, offsets, strict=True)
        ]
        return np.stack(columns, axis=1)

    return sample


FACES = 0.5 - 0.5 * np.eye(3)
EDGES = 0.5 * np.eye(3)


def archiving() -> Iterator[Task]:
    def zstd(*arguments: str) -> None:
        subprocess.run(["zstd", "-q", "-f", *arguments], check=True)

    zstd("-1", "in.vlsv", "-o", "in.zst")
    bound = f"rel-value={BOUND}"
    yield Task(
        "Pack",
        "zstd -1",
        lambda: zstd("-1", "in.vlsv", "-o", "out/a.zst"),
        python=lambda: fp.pack("in.vlsv", "out/a.zarr", rel_value=BOUND),
        command=f"pack in.vlsv out/a.zarr --{bound}",
        native=f"pack in.vlsv out/a.zarr {bound}",
    )
    yield Task(
        "Verify",
        "zstd, cmp",
        lambda: subprocess.run("zstd -dc in.zst | cmp - in.vlsv", shell=True, check=True),
        python=lambda: fp.verify("ours.zarr", "in.vlsv"),
        command="verify ours.zarr --against in.vlsv",
        native="verify in.vlsv ours.zarr",
    )
    yield Task(
        "Export VLSV",
        "zstd -d",
        lambda: zstd("-d", "in.zst", "-o", "out/a.vlsv"),
        python=lambda: fp.unpack("ours.zarr", "out/a.vlsv"),
        command="unpack ours.zarr out/a.vlsv",
        native="unpack ours.zarr out/a.vlsv overwrite",
    )


def plane_task(
    name: str, variable: str, grid: fp.Grid, peer: Callable[[], np.ndarray], share: float
) -> Task:
    """Reads the middle plane across y. It may err by a `share` of its largest value."""
    y = grid.shape[1] // 2
    expected = peer()
    save_boxes(np.array([[0, y, 0, 0][: expected.ndim]]), expected.shape)
    derived = [] if variable in fp.open("ours.zarr").variables else [variable]
    return Task(
        name,
        "pyvlasiator",
        peer,
        python=lambda: ours(variable)[:, y : y + 1],
        xarray=lambda: ours_in_xarray(variable, derived=derived)[:, y : y + 1].values,
        command=f"unpack ours.zarr out/a.npy --var {variable} --region :,{y}",
        native=f"read ours.zarr {variable}",
        tolerance=share_of_largest(expected, share),
    )


def reading(grid: fp.Grid) -> Iterator[Task]:
    save_boxes(np.zeros((1, 4)), (*grid.shape, 3))
    yield Task(
        "Read all of `fg_b`",
        "pyvlasiator",
        lambda: theirs("fg_b"),
        python=lambda: ours("fg_b")[...],
        xarray=lambda: ours_in_xarray("fg_b").values,
        command="unpack ours.zarr out/a.npy --var fg_b",
        native="read ours.zarr fg_b",
        tolerance=share_of_largest(theirs("fg_b")),
    )

    def density(file: Vlsv) -> np.ndarray:
        return file.read_variable("proton/vg_rho")

    def beta(file: Vlsv) -> np.ndarray:
        pressure = file.read_variable("proton/vg_ptensor_diagonal").mean(axis=1)
        return 2 * MU_0 * pressure / (file.read_variable("vg_b_vol").astype("f8") ** 2).sum(axis=1)

    def current() -> np.ndarray:
        """On the edges, from the faces on both sides of them. The low walls have no such faces."""
        y = grid.shape[1] // 2
        b = theirs("fg_b")[:, y - 1 : y + 1].astype("f8")

        def slope(component: int, axis: int) -> np.ndarray:
            differences = np.diff(b[..., component], axis=axis) / grid.spacing[axis]
            if axis == 1:
                return differences
            return np.concatenate([differences.take([0], axis), differences], axis)[:, 1:]

        curl = [slope(2, 1) - slope(1, 2), slope(0, 2) - slope(2, 0), slope(1, 0) - slope(0, 1)]
        return np.stack(curl, axis=-1) / MU_0

    rho = "proton/vg_rho"
    yield plane_task("Read a refined plane", rho, grid, lambda: their_plane(grid, density), BOUND)
    yield plane_task("A plane of beta", "vg_beta", grid, lambda: their_plane(grid, beta), 4 * BOUND)
    yield plane_task("A plane of current", "fg_j", grid, current, 20 * BOUND)

    low, high = np.reshape(grid.extent, (2, 3))
    points = np.linspace(low + grid.spacing, high - grid.spacing, POINT_COUNT)
    line = " ".join(
        f"--{end}={','.join(map(str, point))}"
        for end, point in {"from": points[0], "to": points[-1]}.items()
    )
    yield probe_task("along a line", grid, points, f"{line} --points {POINT_COUNT}")
    points = np.random.default_rng(0).uniform(points[0], points[-1], points.shape)
    np.savetxt("track.txt", np.column_stack([np.zeros(len(points)), points]))
    yield probe_task("anywhere", grid, points, "--track track.txt")

    def draw(plot) -> None:
        figure = Figure(figsize=(6, 4))
        plot(figure.subplots())
        figure.savefig("out/a.png", dpi=150)

    def their_plot(ax) -> None:
        ax.figure.colorbar(ax.imshow(their_plane(grid, density)[:, 0].T, origin="lower"))

    yield Task(
        "Plot a refined plane",
        "pyvlasiator",
        lambda: draw(their_plot),
        python=lambda: draw(lambda ax: ours(rho).plot(ax, y=0)),
        command=f"plot ours.zarr out/a.png --var {rho} --slice y=0 --size 900,600",
    )


def probe_task(where: str, grid: fp.Grid, points: np.ndarray, options: str) -> Task:
    save_points(points)
    return Task(
        f"Probe {POINT_COUNT:,} points {where}",
        "SciPy",
        lambda: their_sampler("fg_b", grid, FACES)(points),
        python=lambda: ours("fg_b").at(points, "linear"),
        command=f"probe ours.zarr --var fg_b --method linear {options}",
        native="probe ours.zarr fg_b",
        tolerance=share_of_largest(theirs("fg_b")),
    )


def tracing(grid: fp.Grid) -> Iterator[Task]:
    """The peer moves all paths at once with NumPy. Paths diverge, so they are not compared."""
    rng = np.random.default_rng(0)
    low, high = np.reshape(grid.extent, (2, 3))
    positions = rng.uniform(0.75 * low + 0.25 * high, 0.25 * low + 0.75 * high, (PATH_COUNT, 3))
    velocities = rng.normal(0, 3e5, (PATH_COUNT, 3))
    seeds = np.hstack([positions, velocities])
    np.savetxt("seeds.txt", seeds)
    step = 0.02
    duration = step * PATH_STEPS

    def push_with_numpy() -> None:
        magnetic = their_sampler("fg_b", grid, FACES)
        electric = their_sampler("fg_e", grid, EDGES)
        scale = PROTON_CHARGE_PER_MASS * step / 2
        x, v = positions, velocities
        for _ in range(PATH_STEPS):
            kick, turn = scale * electric(x), scale * magnetic(x)
            before = v + kick
            factor = 2 / (1 + (turn**2).sum(axis=1, keepdims=True))
            v = before + factor * np.cross(before + np.cross(before, turn), turn) + kick
            x = x + step * v

    particles = "trace particles ours.zarr out/a.csv --seeds seeds.txt"
    period = {"start": 0, "end": duration, "every": duration}
    for name, options in {"fixed": period | {"step": step}, "adaptive": period}.items():
        yield Task(
            f"Trace {PATH_COUNT:,} particles, {name}",
            "NumPy, fixed",
            push_with_numpy,
            python=lambda options=options: fp.trace.particles(
                fp.open("ours.zarr"), seeds, **options
            ),
            command=particles + "".join(f" --{key} {value}" for key, value in options.items()),
        )

    line_step = grid.spacing.min() / 4
    length = line_step * PATH_STEPS

    def follow_with_numpy() -> None:
        magnetic = their_sampler("fg_b", grid, FACES)

        def direction(points: np.ndarray) -> np.ndarray:
            b = magnetic(points)
            return b / np.linalg.norm(b, axis=1, keepdims=True)

        x = positions
        for _ in range(PATH_STEPS):
            k1 = direction(x)
            k2 = direction(x + line_step / 2 * k1)
            k3 = direction(x + line_step / 2 * k2)
            k4 = direction(x + line_step * k3)
            x = x + line_step / 6 * (k1 + 2 * (k2 + k3) + k4)

    yield Task(
        f"Trace {PATH_COUNT:,} field lines",
        "NumPy",
        follow_with_numpy,
        python=lambda: fp.trace.field_lines(
            fp.open("ours.zarr"), positions, end=length, every=length
        ),
        command=f"trace field-lines ours.zarr out/a.csv --seeds seeds.txt "
        f"--end {length} --every {length}",
    )


def tasks() -> Iterator[Task]:
    """Each task leaves the files that its programs read, so it must run before the next is made."""
    grid = fp.open("in.vlsv").grid("fsgrid")
    yield from archiving()
    yield from reading(grid)
    yield from tracing(grid)
