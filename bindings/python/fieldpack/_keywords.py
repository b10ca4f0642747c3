"""`make header` generates this file from crates/fieldpack/src/options."""

# fmt: off
# ruff: noqa: E501

from collections.abc import Iterable, Mapping, Sequence
from typing import TypedDict

from . import _settings
from ._settings import Keyword


class PackOptions(TypedDict, total=False):
    variables: str | Iterable[str]
    skip: str | Iterable[str]
    overwrite: bool
    resume: bool
    threads: int | None
    abs: float | None
    rel_range: float | None
    rel_value: float | None
    rate: float | None
    precision: int | None
    bounds: Mapping[str, str | Mapping[str, float]] | None
    fill_value: float | Iterable[float]
    codec: str | None
    chunks: Sequence[int] | None
    order: str | Sequence[int] | None
    endian: str | None
    store_as: str | None
    shards: bool


PACK = [
    Keyword("variables", "var", _settings.text, True, "Packs only this variable, or vdf/POPULATION"),
    Keyword("skip", "skip", _settings.text, True, "Leaves this variable out"),
    Keyword("overwrite", "overwrite", _settings.flag, False, "Replaces a Zarr store at the output, once the new one is whole"),
    Keyword("resume", "resume", _settings.flag, False, "Finishes an interrupted run that had the same inputs and options"),
    Keyword("threads", "threads", _settings.integer, False, "The most threads to use [default: the cores allowed]"),
    Keyword("abs", "abs", _settings.number, False, "|error| ≤ E"),
    Keyword("rel_range", "rel-range", _settings.number, False, "|error| ≤ E × (max − min), for each component and input file"),
    Keyword("rel_value", "rel-value", _settings.number, False, "|error| ≤ E × |value|, which keeps zeros and signs"),
    Keyword("rate", "rate", _settings.number, False, "ZFP's fixed rate in bits a value. No bound is promised"),
    Keyword("precision", "precision", _settings.integer, False, "ZFP's fixed precision in bit planes. No bound is promised"),
    Keyword("rel", "rel", _settings.number, False, ""),
    Keyword("bounds", "bound", _settings.named_bound, True, "One variable's own bound, such as fg_b=abs:1e-11 or vg_rank=lossless"),
    Keyword("fill_value", "fill-value", _settings.number, True, "A value that marks missing data, and so is kept exact"),
    Keyword("codec", "codec", _settings.text, False, "auto, smallest, zfpy, zfp, blosc, zstd, lz4, pcodec, packbits or none [default: auto]"),
    Keyword("chunks", "chunks", _settings.integers, False, "The shape of a chunk [default: 32,32,32 in 3D, 128,128 in 2D, 16384 in 1D]"),
    Keyword("order", "order", _settings.integers, False, "The order within a chunk: C, F, or the axes from slowest to fastest, such as 2,0,1 [default: C]"),
    Keyword("endian", "endian", _settings.text, False, "The byte order, little or big, with --codec blosc, zstd, lz4 or none"),
    Keyword("store_as", "store-as", _settings.text, False, "Stores values exactly as a type of 2, 4 or 6 bits, such as int4"),
    Keyword("shards", "no-shards", _settings.negated_flag, False, "Stores each chunk in a file of its own"),
]


class VerifyOptions(TypedDict, total=False):
    variables: str | Iterable[str]
    skip: str | Iterable[str]
    threads: int | None


VERIFY = [
    Keyword("variables", "var", _settings.text, True, "Compares only this variable, or vdf/POPULATION"),
    Keyword("skip", "skip", _settings.text, True, "Lets the store lack this variable"),
    Keyword("threads", "threads", _settings.integer, False, "The most threads to use [default: the cores allowed]"),
]
