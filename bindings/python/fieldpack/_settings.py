"""Keyword arguments as the library's settings, such as "rel-value=0.001" and "overwrite".

The library declares the options, and checks their values. `_keywords.py` is generated from that
declaration, and names one of the converters below for each keyword.
"""

import inspect
import operator
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from types import EllipsisType
from typing import Any, TypeAlias

_Slice: TypeAlias = int | slice | EllipsisType
#: Text as the command takes it, what `numpy.s_` gives, or slices by the names of dimensions.
Region: TypeAlias = str | _Slice | tuple[_Slice, ...] | Mapping[str, int | slice | str]

#: The lengths of a chunk, by position or by the names of dimensions. -1 is a whole axis.
Shape = Sequence[int] | Mapping[str, int]
#: A shape for all variables. A mapping may also have a shape for each of some variables.
Chunks = str | Shape | Mapping[str, int | Shape]


@dataclass(frozen=True)
class Keyword:
    """One option, as Python has it."""

    name: str
    #: Its name on the command line.
    option: str
    #: Turns the option's name and one value into a setting, or into None for no setting.
    convert: Callable[[str, Any], str | None]
    #: Whether it takes any number of values.
    repeats: bool
    #: Empty for an option that exists only to be refused.
    help: str

    @property
    def default(self) -> bool | None:
        """The value that gives no setting."""
        if self.convert is flag:
            return False
        if self.convert is negated_flag:
            return True
        return None

    def each_value(self, given: Any) -> Iterable[Any]:
        if given is None:
            return []
        if self.convert is chunks:
            return _chunk_rules(given)
        if self.repeats and isinstance(given, Mapping) and self.convert is named_bound:
            return given.items()
        if self.repeats and isinstance(given, Iterable) and not isinstance(given, str):
            return given
        return [given]


def flag(option: str, value: Any) -> str | None:
    return option if value else None


def negated_flag(option: str, value: Any) -> str | None:
    """`shards=False` is "no-shards"."""
    return None if value else option


def number(option: str, value: Any) -> str:
    return f"{option}={float(value)!r}"


def integer(option: str, value: Any) -> str:
    return f"{option}={operator.index(value)}"


def integers(option: str, value: Any) -> str:
    """A shape or an order of axes. Text, such as the order "F", is passed on as it is."""
    if isinstance(value, str):
        return text(option, value)
    return text(option, ",".join(str(operator.index(each)) for each in value))


def chunks(option: str, rule: tuple[str, str | Shape]) -> str:
    """A shape, after the name of its variable and a colon or after nothing."""
    prefix, shape = rule
    if isinstance(shape, Mapping):
        shape = ",".join(f"{dim}={operator.index(length)}" for dim, length in shape.items())
    return integers(option, shape).replace("=", f"={prefix}", 1)


def _chunk_rules(given: Any) -> list[tuple[str, Any]]:
    if not isinstance(given, Mapping):
        return [("", given)]
    own = {name: shape for name, shape in given.items() if isinstance(shape, Iterable)}
    shared = {dim: length for dim, length in given.items() if dim not in own}
    rules = [(f"{variable}:", shape) for variable, shape in own.items()]
    return [("", shared), *rules] if shared else rules


def text(option: str, value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{option} takes text, not {value!r}")
    return f"{option}={value}"


def path(option: str, value: Any) -> str:
    """The whole path, since the workers of a cluster may be in another folder."""
    return text(option, os.path.join(os.getcwd(), value))


def region(option: str, value: Region) -> str:
    return text(option, region_text(value))


def region_text(value: Region) -> str:
    """A region as the command takes it."""
    if isinstance(value, Mapping):
        return ",".join(f"{dim}={region_text(part)}" for dim, part in value.items())
    if isinstance(value, tuple):
        return ",".join(map(region_text, value))
    if isinstance(value, slice):
        ends = [value.start, value.stop] + ([] if value.step is None else [value.step])
        return ":".join("" if end is None else str(end) for end in ends)
    if isinstance(value, list | set):
        raise TypeError(f"a region takes integers and slices, not {value!r}")
    return "..." if value is Ellipsis else str(value)


def named_bound(
    option: str, value: str | os.PathLike[str] | tuple[str, str | Mapping[str, float | None]]
) -> str:
    """A name and its bound, as "abs:10" or as {"abs": 10}. A path is that of a file of bounds."""
    if isinstance(value, str | os.PathLike):
        return path("bounds", value)
    variable, bound = value
    if not isinstance(bound, str):
        given = [f"{kind}:{amount}" for kind, amount in bound.items() if amount is not None]
        bound = ",".join(given) or "lossless"
    return f"{option}={variable}={bound}"


def to_settings(keywords: Sequence[Keyword], arguments: Mapping[str, Any]) -> list[str]:
    """The settings that `arguments` stand for."""
    by_name = {keyword.name: keyword for keyword in keywords}
    settings = []
    for name, given in arguments.items():
        if name not in by_name:
            raise TypeError(f"unexpected keyword argument {name!r}")
        keyword = by_name[name]
        for value in keyword.each_value(given):
            setting = keyword.convert(keyword.option, value)
            if setting is not None:
                settings.append(setting)
    return settings


def document(function: Any, keywords: Sequence[Keyword]) -> None:
    """Makes `help` and notebooks show `keywords` in place of the function's `**options`."""
    signature = inspect.signature(function)
    parameters = list(signature.parameters.values())[:-1]
    lines = [inspect.getdoc(function) or "", "", "Options:"]
    for keyword in keywords:
        if not keyword.help:
            continue
        kind = inspect.Parameter.KEYWORD_ONLY
        parameters.append(inspect.Parameter(keyword.name, kind, default=keyword.default))
        shown = f"{keyword.name}=False" if keyword.default else keyword.name
        lines.append(f"- `{shown}`: {keyword.help}.")
    function.__signature__ = signature.replace(parameters=parameters)
    function.__doc__ = "\n".join(lines)
