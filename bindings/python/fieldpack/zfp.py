"""The raw ZFP codec, with the calls and the bytes of `zfpy`.

It differs where zfpy loses data: a lossy mode refuses NaN and infinity, tiny values are scaled
correctly, and a truncated stream or too small a rate is an error. The tolerance is not checked, so
prefer `fieldpack.pack` where a bound must hold.
"""

import warnings
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._convert import Array, native
from .device import DeviceArray, borrow, is_on_device

Bytes: TypeAlias = bytes | bytearray | memoryview | Array

type_none, type_int32, type_int64, type_float, type_double = range(5)
mode_null, mode_expert, mode_fixed_rate, mode_fixed_precision, mode_fixed_accuracy = range(5)
mode_reversible = 5

_DTYPES: dict[int, type[np.generic]] = {
    type_int32: np.int32,
    type_int64: np.int64,
    type_float: np.float32,
    type_double: np.float64,
}
_UNLIMITED = 1, 16658, 64, -1074


def dtype_to_ztype(dtype: DTypeLike) -> int:
    """ZFP's number for a type."""
    for ztype, own in _DTYPES.items():
        if np.dtype(dtype).newbyteorder("=") == own:
            return ztype
    raise TypeError(f"ZFP takes int32, int64, float32 or float64, not {np.dtype(dtype)}")


def ztype_to_dtype(ztype: int) -> type[np.generic]:
    """The type that ZFP's number stands for."""
    if ztype not in _DTYPES:
        raise ValueError(f"{ztype} is not a ZFP type")
    return _DTYPES[ztype]


def _setting(tolerance: float, rate: float, precision: int) -> tuple[str, float]:
    named = {"tolerance": tolerance, "rate": rate, "precision": precision}
    given = [(name, float(amount)) for name, amount in named.items() if not amount < 0]
    if len(given) > 1:
        raise ValueError("give only one of tolerance, rate and precision")
    return given[0] if given else ("reversible", 0.0)


def _lent(array: Any, stream: Any) -> "_native._OnDevice":
    lent = borrow(array, stream)
    if len(lent[3]) == 4:
        warnings.warn("four dimensions are coded by the CPU", RuntimeWarning, stacklevel=3)
    return lent


def compress_numpy(
    arr: Any,
    tolerance: float = -1,
    rate: float = -1,
    precision: int = -1,
    write_header: bool = True,
    *,
    threads: int = 1,
    stream: Any = None,
) -> bytes:
    """The stream of an array of 1 to 4 dimensions, with any strides. By default lossless.

    An array on a GPU is compressed there, on the CUDA `stream` or else the default one.
    """
    setting = _setting(tolerance, rate, precision)
    if is_on_device(arr):
        return _native.zfp_encode_on_device(_lent(arr, stream), setting, write_header)
    array = native(arr)
    dtype_to_ztype(array.dtype)
    return _native.zfp_encode(array, setting, write_header, threads)


def decompress_numpy(
    compressed_data: Bytes,
    *,
    out: Any = None,
    threads: int = 1,
    device: str | None = None,
    stream: Any = None,
) -> Any:
    """The array in a stream that has a header. `out` is filled instead, whatever its strides.

    With `device="cuda"`, or with `out` on a GPU, it is decoded there.
    """
    data = np.frombuffer(compressed_data, np.uint8)
    if out is None:
        dtype, shape, _ = _native.zfp_header(data)
        out = (
            DeviceArray(device, dtype, shape, range(len(shape)))
            if device
            else np.empty(shape, dtype)
        )
    if is_on_device(out):
        _native.zfp_decode_to_device(data, None, _lent(out, stream))
    elif device is None:
        _native.zfp_decode(data, None, out, threads)
    else:
        raise ValueError(f"out is not on {device}")
    return out


def _decompress(
    compressed_data: Bytes,
    ztype: int,
    shape: Sequence[int],
    out: Any = None,
    tolerance: float = -1,
    rate: float = -1,
    precision: int = -1,
    *,
    threads: int = 1,
) -> Array:
    """The array in a stream that has no header. `out` is an array or any writable buffer."""
    dtype = ztype_to_dtype(ztype)
    if out is None:
        out = np.empty(shape, dtype)
    elif not isinstance(out, np.ndarray):
        out = np.frombuffer(out, dtype).reshape(shape)
    if (out.dtype, out.shape) != (dtype, tuple(shape)):
        raise ValueError(f"out is {out.dtype} {out.shape}, not {np.dtype(dtype)} {tuple(shape)}")
    data = np.frombuffer(compressed_data, np.uint8)
    _native.zfp_decode(data, _setting(tolerance, rate, precision), out, threads)
    return np.asarray(out)


def header(compressed_data: Bytes) -> dict[str, Any]:
    """What a stream's header says."""
    dtype, shape, limits = _native.zfp_header(np.frombuffer(compressed_data, np.uint8))
    minbits, maxbits, maxprec, minexp = limits
    config: dict[str, Any] = {"mode": mode_expert, "tolerance": 0.0, "rate": 0.0, "precision": 0}
    if minbits == maxbits and limits[2:] == _UNLIMITED[2:]:
        config |= {"mode": mode_fixed_rate, "rate": maxbits / 4 ** len(shape)}
    elif limits[:2] == _UNLIMITED[:2] and maxprec < 64 and minexp == _UNLIMITED[3]:
        config |= {"mode": mode_fixed_precision, "precision": maxprec}
    elif limits[:3] == _UNLIMITED[:3] and minexp > _UNLIMITED[3]:
        config |= {"mode": mode_fixed_accuracy, "tolerance": 2.0**minexp}
    elif limits[:3] == _UNLIMITED[:3] and minexp < _UNLIMITED[3]:
        config |= {"mode": mode_reversible}
    config["expert"] = dict(zip(["minbits", "maxbits", "maxprec", "minexp"], limits, strict=True))
    sizes = dict(zip(["nx", "ny", "nz", "nw"], [*shape[::-1], 0, 0, 0], strict=False))
    mode = ["null", "expert", "rate", "precision", "tolerance", "reversible"][config["mode"]]
    return sizes | {"type": np.dtype(dtype).type, "mode": mode, "config": config}
