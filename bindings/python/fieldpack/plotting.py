"""The options and the result of `Field.plot`. Only drawing needs matplotlib."""

import dataclasses
import datetime
import numbers
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from . import _native
from ._convert import as_length, as_point

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.collections import Collection
    from matplotlib.colorbar import Colorbar
    from matplotlib.colors import Colormap
    from matplotlib.lines import Line2D
    from matplotlib.text import Text

    from .field import Field

#: A number, or text with units such as "10RE" or "5nT".
Amount: TypeAlias = float | str
Point: TypeAlias = Sequence[Amount]
#: An amount, a date such as "2001-02-03", or an index such as "#3".
Position: TypeAlias = Amount | datetime.date | np.datetime64
#: A position on an axis, or the two ends of a part of it.
Cut: TypeAlias = Position | tuple[Position, Position] | slice


@dataclass(kw_only=True)
class PlotOptions:
    """The keywords of `Field.plot`. Any other is an axis's name, and gives its `Cut`."""

    #: "x", "y", "z", an index or "magnitude".
    component: str | int | None = None
    #: Cuts by the names of their axes, for names that cannot be keywords.
    slices: Mapping[str, Cut] = dataclasses.field(default_factory=dict)
    #: Of a series, or of an array whose first axis is time. A negative one counts from the end.
    step: int | None = None
    #: A point, for a graph through time.
    at: Point | None = None
    #: Two points, for a graph along a line.
    line: tuple[Point, Point] | None = None
    #: Whether a graph is stacked through time, as a map.
    keogram: bool = False
    #: Whether the inner boundary is masked, or the radius to mask in its place.
    mask: bool | Amount = True
    hemisphere: Literal["north", "south"] = "north"

    units: str | None = None
    length_units: Literal["RE", "km", "m"] | None = None
    scale: Literal["linear", "log", "diverging", "symlog"] | None = None
    #: A bare number is in `units` if those are given, and else in the field's own.
    vmin: Amount | None = None
    vmax: Amount | None = None
    cmap: "str | Colormap | None" = None
    colorbar: bool = True

    #: True for what is shown, or another variable's name, or a field.
    contours: "bool | str | Field" = False
    contour_component: str | int | None = None
    #: The contours' values, or their greatest number.
    levels: int | Iterable[Amount] | None = None
    #: True for B, or a vector's name, or a field.
    field_lines: "bool | str | Field" = False
    outlines: bool = False
    earth: bool = False

    #: "{time}" stands for the time. Like `label`, it may have matplotlib's formulas.
    title: str | None = None
    #: In place of the values' symbol and units, and a single curve's name.
    label: str | None = None


@dataclass
class Drawn:
    """The artists that `Field.plot` has made, through which their look can be changed."""

    ax: "Axes"
    #: A map's colours: an image, or a mesh if its cells are uneven.
    image: Any = None
    colorbar: "Colorbar | None" = None
    curves: "list[Line2D]" = dataclasses.field(default_factory=list)
    #: By kind: "contours", "field lines", "outlines", "boundary", "earth", "grid" and "rim".
    marks: "dict[str, list[Collection]]" = dataclasses.field(default_factory=dict)
    #: The texts within the frame, such as the contours' labels.
    notes: "list[Text]" = dataclasses.field(default_factory=list)
    #: The step, in a frame of `Field.plot_frames`.
    step: int | None = None


def plot(field: "Field", ax: "Axes | None", keywords: Mapping[str, Any]) -> Drawn:
    _require_matplotlib()
    from . import _artist

    options = _options_of(field, keywords)
    figure = _native.read_figure(field._native, field._native_dataset, _request_of(options))
    return _artist.draw(figure, ax, options)


def plot_frames(field: "Field", ax: "Axes | None", keywords: Mapping[str, Any]) -> Iterator[Drawn]:
    _require_matplotlib()
    from . import _artist

    options = _options_of(field, keywords)
    movie = _native.Movie(field._native, field._native_dataset, _request_of(options))
    return _artist.draw_frames(movie, ax, options)


def _require_matplotlib() -> None:
    try:
        import matplotlib  # noqa: F401 - only its absence matters here
    except ImportError as error:
        raise ImportError("plotting needs matplotlib: pip install 'fieldpack[plot]'") from error


def _options_of(field: "Field", keywords: Mapping[str, Any]) -> PlotOptions:
    known = {option.name for option in dataclasses.fields(PlotOptions)}
    axes = {*field.dims, "latitude", "mlt"} - known
    options = PlotOptions(**{name: value for name, value in keywords.items() if name not in axes})
    cuts = {name: value for name, value in keywords.items() if name in axes}
    options.slices = {**options.slices, **cuts}
    if options.step is not None and options.step < 0:
        step_count = len(field) if field._has_time_axis else 1
        options.step = range(step_count)[options.step]
    return options


def _request_of(options: PlotOptions) -> dict[str, Any]:
    """The options as the native module takes them."""
    request = vars(options).copy()
    for name in "component", "contour_component", "vmin", "vmax":
        request[name] = None if request[name] is None else str(request[name])
    for name in "contours", "field_lines":
        request[name] = getattr(request[name], "_native", request[name])
    request["cuts"] = [_cut_text(axis, cut) for axis, cut in options.slices.items()]
    if options.at is not None:
        request["at"] = as_point(options.at)
    if options.line is not None:
        request["line"] = [as_point(end) for end in options.line]
    if not isinstance(options.mask, bool):
        request["mask"] = float(as_length(options.mask))
    if options.levels is not None and not isinstance(options.levels, int | numbers.Integral):
        request["levels"] = _texts(options.levels)
    return request


def _texts(amounts: Iterable[Position]) -> list[str]:
    """Text such as "1,2,5nT" is split at its commas, as the command's is."""
    if isinstance(amounts, str):
        return amounts.split(",")
    return [str(amount) for amount in amounts]


def _cut_text(axis: str, cut: Cut) -> str:
    if isinstance(cut, slice) and cut.step is None:
        cut = (cut.start, cut.stop)
    if isinstance(cut, str) or not isinstance(cut, Iterable):
        return f"{axis}={cut}"
    return f"{axis}={':'.join(_texts(cut))}"
