"""What the native module gives of a figure. Texts are in matplotlib's notation."""

from typing import Any, Literal, TypeAlias, TypedDict

#: Red, green and blue, from 0 to 1.
Colour: TypeAlias = tuple[float, float, float]


class Axis(TypedDict):
    label: str
    scale: Literal["linear", "log", "asinh"]
    #: The left and the right one, or the bottom and the top.
    ends: tuple[float, float]
    #: Where the linear part of "asinh" ends.
    knee: float
    #: Only dates need them, and "asinh", since matplotlib's own crowd its zero.
    ticks: list[float]
    #: The date at each tick, if the values are times that have dates.
    dates: list[str] | None


class Map(TypedDict):
    #: A buffer of rows, from the bottom up.
    values: Any
    across_edges: list[float]
    up_edges: list[float]
    bar: Axis
    shades: list[Colour]
    missing: Colour


class Curve(TypedDict):
    name: str
    values: Any


class Graph(TypedDict):
    positions: Any
    curves: list[Curve]
    has_dots: bool


class Pen(TypedDict):
    colour: Colour
    #: In points.
    width: float
    #: The length of each dash and of each gap, if the lines are dashed.
    dash: float | None


class Marks(TypedDict):
    """Lines of one kind, such as the contours."""

    kind: str
    paths: list[list[tuple[float, float]]]
    pen: Pen
    #: A wider pen that is drawn first.
    halo: Pen | None
    fill: Colour | None


class Note(TypedDict):
    text: str
    point: tuple[float, float]
    alignment: str
    is_on_white: bool


class Figure(TypedDict):
    """It has either a map or a graph."""

    title: str
    across: Axis
    up: Axis
    #: The frame's width over its height, if its axes are to scale.
    aspect: float | None
    #: Whether it is a disc of radius 1 with no axes. The label of `across` is then its caption.
    is_round: bool
    map: Map | None
    graph: Graph | None
    marks: list[Marks]
    notes: list[Note]
