"""`make header` generates this file from crates/fieldpack/src/options."""

# fmt: off
# ruff: noqa: E501

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import TypedDict

from . import _settings
from ._settings import Keyword


class PackOptions(TypedDict, total=False):
    variables: str | Iterable[str]
    skip: str | Iterable[str]
    region: _settings.Region | None
    overwrite: bool
    append: bool
    resume: bool
    threads: int | None
    abs: float | None
    rel_range: float | None
    rel_value: float | None
    floor: float | None
    rate: float | None
    precision: int | None
    bounds: Mapping[str, str | Mapping[str, float]] | str | PathLike[str] | None
    bounds_file: str | PathLike[str] | None
    fill_value: float | Iterable[float]
    codec: str | None
    chunks: _settings.Chunks | None
    order: str | Sequence[int] | None
    endian: str | None
    store_as: str | None
    shards: bool


PACK = [
    Keyword("variables", "var", _settings.text, repeats=True, help="Packs only this variable, or vdf/POPULATION. A name may have the wildcards * and ?"),
    Keyword("skip", "skip", _settings.text, repeats=True, help="Leaves this variable out"),
    Keyword("region", "region", _settings.region, repeats=False, help="Packs only this part: slices as in 0:64,:,10 or lat=10:20,time=:100, or a box of a mesh as in x=4:12 or x=-10RE:20RE"),
    Keyword("overwrite", "overwrite", _settings.flag, repeats=False, help="Replaces a Zarr store at the output, once the new one is whole"),
    Keyword("append", "append", _settings.flag, repeats=False, help="Adds the inputs' steps to the store, under the options that it records, or begins it"),
    Keyword("resume", "resume", _settings.flag, repeats=False, help="Finishes an interrupted run that had the same inputs and options"),
    Keyword("threads", "threads", _settings.integer, repeats=False, help="The most threads to use [default: the cores allowed]"),
    Keyword("abs", "abs", _settings.number, repeats=False, help="|error| ≤ E"),
    Keyword("rel_range", "rel-range", _settings.number, repeats=False, help="|error| ≤ E × (max − min), for each component and input file"),
    Keyword("rel_value", "rel-value", _settings.number, repeats=False, help="|error| ≤ E × |value|, which keeps zeros and signs"),
    Keyword("floor", "floor", _settings.number, repeats=False, help="With --rel-value: |error| ≤ max(E × |value|, F)"),
    Keyword("rate", "rate", _settings.number, repeats=False, help="ZFP's fixed rate in bits a value. No bound is promised"),
    Keyword("precision", "precision", _settings.integer, repeats=False, help="ZFP's fixed precision in bit planes. No bound is promised"),
    Keyword("rel", "rel", _settings.number, repeats=False, help=""),
    Keyword("bounds", "bound", _settings.named_bound, repeats=True, help="One variable's own bound, such as fg_b=abs:1e-11, vg_rank=lossless or 'pr*=rel-value:1e-2,floor:1e-9'"),
    Keyword("bounds_file", "bounds", _settings.path, repeats=False, help="A file of variables' own bounds, with lines such as fg_b = \"abs:1e-13\""),
    Keyword("fill_value", "fill-value", _settings.number, repeats=True, help="A value that marks missing data, and so is kept exact"),
    Keyword("codec", "codec", _settings.text, repeats=False, help="auto, smallest, zfpy, zfp, predictive, blosc, zstd, lz4, pcodec, delta, packbits or none [default: auto]"),
    Keyword("chunks", "chunks", _settings.chunks, repeats=True, help="The shape of a chunk, such as 32,32,32 or time=-1,lat=8,lon=8, where -1 is a whole axis. tas:time=-1 is for one variable [default: 32,32,32 in 3D, 128,128 in 2D, 16384 in 1D; about 64,64,64 for predictive and delta]"),
    Keyword("order", "order", _settings.integers, repeats=False, help="The order within a chunk: C, F, or the axes from slowest to fastest, such as 2,0,1 [default: C]"),
    Keyword("endian", "endian", _settings.text, repeats=False, help="The byte order, little or big, with --codec blosc, zstd, lz4 or none"),
    Keyword("store_as", "store-as", _settings.text, repeats=False, help="Stores values exactly as a type of 2, 4 or 6 bits, such as int4"),
    Keyword("shards", "no-shards", _settings.negated_flag, repeats=False, help="Stores each chunk in a file of its own"),
]


class VerifyOptions(TypedDict, total=False):
    variables: str | Iterable[str]
    skip: str | Iterable[str]
    region: _settings.Region | None
    stats: bool
    threads: int | None


VERIFY = [
    Keyword("variables", "var", _settings.text, repeats=True, help="Compares only this variable, or vdf/POPULATION"),
    Keyword("skip", "skip", _settings.text, repeats=True, help="Lets the store lack this variable"),
    Keyword("region", "region", _settings.region, repeats=False, help="Compares only this part of the source, as pack --region has cut it"),
    Keyword("stats", "stats", _settings.flag, repeats=False, help="Also gives each variable's RMS error, its bias, and the error of its gradient"),
    Keyword("threads", "threads", _settings.integer, repeats=False, help="The most threads to use [default: the cores allowed]"),
]


class UnpackOptions(TypedDict, total=False):
    variables: str | Iterable[str]
    skip: str | Iterable[str]
    step: int | None
    region: _settings.Region | None
    level: int | None
    order: str | Sequence[int] | None
    stored: bool
    overwrite: bool
    threads: int | None


UNPACK = [
    Keyword("variables", "var", _settings.text, repeats=True, help="Writes only this variable, derived quantity or vdf/POPULATION"),
    Keyword("skip", "skip", _settings.text, repeats=True, help="Leaves this variable out"),
    Keyword("step", "step", _settings.integer, repeats=False, help="Writes only this step, counted from 0, or from the end if it is negative"),
    Keyword("region", "region", _settings.region, repeats=False, help="Writes only this part, as in 0:64,:,10 or lat=10:20 or x=-10RE:20RE"),
    Keyword("level", "level", _settings.integer, repeats=False, help="The level on whose grid a refined variable is written [default: the finest permitted]"),
    Keyword("order", "order", _settings.integers, repeats=False, help="The order of a .npy or .raw file: C or F [default: C]"),
    Keyword("stored", "stored", _settings.flag, repeats=False, help="Writes the values as they are stored, without scale_factor, add_offset and _Unsigned applied"),
    Keyword("overwrite", "overwrite", _settings.flag, repeats=False, help="Replaces a file at the output, once the new one is whole"),
    Keyword("threads", "threads", _settings.integer, repeats=False, help="The most threads to use [default: the cores allowed]"),
]


class AdviseOptions(TypedDict, total=False):
    variables: str | Iterable[str]
    skip: str | Iterable[str]
    gradient_error: float | None
    candidates: str | Iterable[str]
    fill_value: float | Iterable[float]
    codec: str | None
    save: str | PathLike[str] | None
    overwrite: bool
    threads: int | None


ADVISE = [
    Keyword("variables", "var", _settings.text, repeats=True, help="Advises only on this variable, or vdf/POPULATION. A name may have the wildcards * and ?"),
    Keyword("skip", "skip", _settings.text, repeats=True, help="Leaves this variable out"),
    Keyword("gradient_error", "gradient-error", _settings.number, repeats=False, help="The median error of the gradient that a choice may have [default: 0.01]"),
    Keyword("candidates", "try", _settings.text, repeats=True, help="A bound to try in place of a search, such as abs:1e-11"),
    Keyword("fill_value", "fill-value", _settings.number, repeats=True, help="A value that marks missing data, and so is kept exact"),
    Keyword("codec", "codec", _settings.text, repeats=False, help="The codec to choose for: auto, smallest, zfpy, zfp, predictive, blosc, zstd, lz4, pcodec, delta, packbits or none [default: auto]"),
    Keyword("save", "save", _settings.path, repeats=False, help="Writes the chosen bounds to a file, for pack --bounds"),
    Keyword("overwrite", "overwrite", _settings.flag, repeats=False, help="Replaces that file"),
    Keyword("threads", "threads", _settings.integer, repeats=False, help="The most threads to use [default: the cores allowed]"),
]


class TreeOptions(TypedDict, total=False):
    files: str | Iterable[str]
    zip: bool


TREE = [
    Keyword("files", "files", _settings.text, repeats=True, help="Packs only the files whose name, or path in the tree, is like this, such as '*.nc'"),
    Keyword("zip", "zip", _settings.flag, repeats=False, help="Makes each store one zip file"),
]


class OpenOptions(TypedDict, total=False):
    input_dtype: str | None
    input_shape: Sequence[int] | None
    input_order: str | Sequence[int] | None
    input_endian: str | None
    input_offset: int | None
    input_record: int | None
    input_name: str | None
    sparsity: str | Iterable[str]
    tensor_order: str | None


OPEN = [
    Keyword("input_dtype", "input-dtype", _settings.text, repeats=False, help="Reads the input as bare numbers of this type, such as float32"),
    Keyword("input_shape", "input-shape", _settings.integers, repeats=False, help="The shape of those numbers"),
    Keyword("input_order", "input-order", _settings.integers, repeats=False, help="Their order: C, F, or the axes from slowest to fastest [default: C, but F in records]"),
    Keyword("input_endian", "input-endian", _settings.text, repeats=False, help="Their byte order: little or big [default: little]"),
    Keyword("input_offset", "input-offset", _settings.integer, repeats=False, help="Skips so many bytes before them, in the file or in their record"),
    Keyword("input_record", "input-record", _settings.integer, repeats=False, help="Reads them from a sequential unformatted Fortran file, from this record on, counted from 0"),
    Keyword("input_name", "input-name", _settings.text, repeats=False, help="The name of the array of bare numbers or of a .npy file [default: data]"),
    Keyword("sparsity", "sparsity", _settings.text, repeats=True, help="The minValue that a VLSV file's distributions were compressed with, if its configuration does not say"),
    Keyword("tensor_order", "tensor-order", _settings.text, repeats=False, help="The order of a VLSV file's pressure tensor, if nothing in it says: yz,xz,xy up to Vlasiator 5.3.1, and then xy,xz,yz"),
]
