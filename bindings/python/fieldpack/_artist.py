"""Draws a figure with matplotlib. All choices of slices, units, labels and scales are made."""

from collections.abc import Iterator

import numpy as np
from matplotlib import colors, patheffects
from matplotlib.axes import Axes
from matplotlib.collections import Collection, LineCollection, PolyCollection
from matplotlib.patches import Circle

from . import _native
from ._figure import Axis, Figure, Graph, Map, Marks, Note
from .plotting import Drawn, PlotOptions


def draw(figure: Figure, ax: Axes | None, options: PlotOptions) -> Drawn:
    drawn = _draw_frame(figure, _current_axes() if ax is None else ax, options)
    _add_colorbar(drawn, figure, options)
    return drawn


def draw_frames(movie: _native.Movie, ax: Axes | None, options: PlotOptions) -> Iterator[Drawn]:
    """Clears the axes for each frame. The colour bar is the same for all, so it stays."""
    ax = _current_axes() if ax is None else ax
    previous = None
    for step in movie.steps():
        figure = movie.frame(step)
        ax.clear()
        drawn = _draw_frame(figure, ax, options)
        drawn.step = step
        if previous is None:
            _add_colorbar(drawn, figure, options)
        else:
            drawn.colorbar = previous.colorbar
        previous = drawn
        yield drawn


def _current_axes() -> Axes:
    # This chooses a back end, which those who bring their own axes may not want.
    from matplotlib import pyplot

    return pyplot.gca()


def _draw_frame(figure: Figure, ax: Axes, options: PlotOptions) -> Drawn:
    drawn = Drawn(ax)
    if figure["map"] is not None:
        _draw_map(drawn, figure["map"], figure["is_round"], options)
    if figure["graph"] is not None:
        _draw_graph(drawn, figure["graph"], options)
    for marks in figure["marks"]:
        collection = ax.add_collection(_collection_of(marks), autolim=False)
        drawn.marks.setdefault(marks["kind"], []).append(collection)
    for note in figure["notes"]:
        _write_note(drawn, note)
    _set_axes(ax, figure, options)
    # A title of the user's has had its dollar signs escaped, like any other text.
    is_users = options.title is not None
    ax.set_title(figure["title"].replace(r"\$", "$") if is_users else figure["title"])
    return drawn


def _draw_map(drawn: Drawn, shown: Map, is_round: bool, options: PlotOptions) -> None:
    ax = drawn.ax
    values = np.asarray(shown["values"])
    across = shown["across_edges"]
    up = shown["up_edges"]
    cmap = options.cmap or colors.ListedColormap(shown["shades"], "fieldpack")
    norm = _norm_of(shown["bar"])
    if _are_even(across) and _are_even(up):
        extent = (across[0], across[-1], up[0], up[-1])
        drawn.image = ax.imshow(
            values,
            cmap,
            norm,
            aspect="auto",
            interpolation="nearest",
            origin="lower",
            extent=extent,
        )
    else:
        drawn.image = ax.pcolormesh(across, up, values, cmap=cmap, norm=norm, rasterized=True)
    if is_round:
        drawn.image.set_clip_path(Circle((0, 0), 1, transform=ax.transData))
    else:
        ax.set_facecolor(shown["missing"])


def _are_even(edges: list[float]) -> bool:
    widths = np.diff(edges)
    return np.allclose(widths, widths[0], atol=0)


def _norm_of(bar: Axis) -> colors.Normalize:
    low, high = bar["ends"]
    match bar["scale"]:
        case "log":
            return colors.LogNorm(low, high)
        case "asinh":
            return colors.AsinhNorm(bar["knee"], low, high)
        case _:
            return colors.Normalize(low, high)


def _add_colorbar(drawn: Drawn, figure: Figure, options: PlotOptions) -> None:
    if figure["map"] is None or not options.colorbar:
        return
    bar = figure["map"]["bar"]
    label = bar["label"] if options.label is None else options.label
    ticks = bar["ticks"] if bar["scale"] == "asinh" else None
    drawn.colorbar = drawn.ax.figure.colorbar(drawn.image, ax=drawn.ax, label=label, ticks=ticks)


def _draw_graph(drawn: Drawn, graph: Graph, options: PlotOptions) -> None:
    """The curves take the axes' own colours, so that those of several calls differ."""
    positions = np.asarray(graph["positions"])
    curves = graph["curves"]
    for curve in curves:
        is_renamed = len(curves) == 1 and options.label is not None
        drawn.curves += drawn.ax.plot(
            positions,
            np.asarray(curve["values"]),
            marker="." if graph["has_dots"] else "",
            label=options.label if is_renamed else curve["name"],
        )
    if len(curves) > 1:
        drawn.ax.legend()


def _collection_of(marks: Marks) -> Collection:
    pen = marks["pen"]
    collection: Collection
    if marks["fill"] is None:
        collection = LineCollection(marks["paths"])
    else:
        collection = PolyCollection(marks["paths"], facecolor=marks["fill"])
    collection.set(edgecolor=pen["colour"], linewidth=pen["width"], capstyle="round", zorder=2)
    if pen["dash"] is not None:
        collection.set_linestyle((0, [pen["dash"] / pen["width"]] * 2))
    if (halo := marks["halo"]) is not None:
        effect = patheffects.withStroke(linewidth=halo["width"], foreground=halo["colour"])
        collection.set_path_effects([effect])
    return collection


def _write_note(drawn: Drawn, note: Note) -> None:
    x, y = note["point"]
    text = drawn.ax.text(x, y, note["text"], ha=note["alignment"], va="center")
    if note["is_on_white"]:
        backing = {"facecolor": "white", "edgecolor": "none", "pad": 1}
        text.set(color="black", fontsize="small", bbox=backing, clip_on=True)
    drawn.notes.append(text)


def _set_axes(ax: Axes, figure: Figure, options: PlotOptions) -> None:
    across = figure["across"]
    up = figure["up"]
    for frame_axis, axis in (ax.xaxis, across), (ax.yaxis, up):
        if axis["dates"] is not None:
            frame_axis.set_ticks(axis["ticks"], axis["dates"])
    ax.set_xlabel(across["label"])
    ax.set_xlim(across["ends"])
    if figure["graph"] is not None:
        _set_value_axis(ax, up, options)
    elif figure["is_round"]:
        ax.set(ylim=up["ends"], xticks=[], yticks=[], frame_on=False)
    else:
        ax.set(ylim=up["ends"], ylabel=up["label"])
    if figure["aspect"] is not None:
        true_aspect = np.ptp(across["ends"]) / np.ptp(up["ends"])
        ax.set_aspect(float(true_aspect) / figure["aspect"])


def _set_value_axis(ax: Axes, axis: Axis, options: PlotOptions) -> None:
    ax.set_ylabel(axis["label"] if options.label is None else options.label)
    if axis["scale"] == "asinh":
        ax.set_yscale("asinh", linear_width=axis["knee"])
        ax.set_yticks(axis["ticks"])
    else:
        ax.set_yscale(axis["scale"])
    low, high = axis["ends"]
    # The curves that the axes had before stay in view, unless a limit says otherwise.
    earlier = ax.dataLim.intervaly
    if options.vmin is None and options.vmax is None and axis["scale"] == "linear":
        low = min(low, earlier[0])
        high = max(high, earlier[1])
    ax.set_ylim(low, high)
