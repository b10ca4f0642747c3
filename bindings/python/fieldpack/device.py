"""Arrays in GPU memory, exchanged through DLPack and `__cuda_array_interface__`."""

import math
import operator
import re
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._convert import Array

_DLPACK_CUDA, _DLPACK_MANAGED = 2, 13
_LEGACY_DEFAULT_STREAM = 1


class DeviceArray:
    """An array on a GPU, which `torch.from_dlpack`, `cupy.asarray` and JAX take without a copy.

    Its values are complete when it is returned, so any stream may use it.
    """

    def __init__(
        self, device: str, dtype: DTypeLike, shape: Sequence[int], axes: Sequence[int]
    ) -> None:
        self.dtype, self.shape = np.dtype(dtype), tuple(shape)
        self._native = _native.DeviceBuffer(ordinal(device), self.dtype.str, self.shape, axes)
        self._ordinal, self._address, strides = self._native.describe()
        self.device = f"cuda:{self._ordinal}"
        self.strides = tuple(stride * self.dtype.itemsize for stride in strides)

    def __repr__(self) -> str:
        return f"<fieldpack.DeviceArray {self.dtype} {self.shape} on {self.device}>"

    def get(self) -> Array:
        """A copy on the host."""
        return np.asarray(self._native.to_host())

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("the array is on a GPU: get() copies it to the host")

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        address = self._address if math.prod(self.shape) else 0
        layout = {"shape": self.shape, "strides": self.strides, "typestr": self.dtype.str}
        return layout | {"data": (address, False), "stream": None, "version": 3}

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CUDA, self._ordinal

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: Any = None,
        dl_device: Any = None,
        copy: bool | None = None,
    ) -> Any:
        if copy or (dl_device is not None and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError("a DeviceArray is only lent as it is")
        return self._native.to_dlpack()


def ordinal(device: Any) -> int | None:
    """The number in "cuda:1", or None for "cuda", which is the current device."""
    if not (named := re.fullmatch(r"cuda(?::(\d+))?", str(device))):
        raise ValueError(f'unknown device {device!r}: use "cuda", or "cuda:1" and the like')
    return int(named[1]) if named[1] else None


def _has_dlpack(array: Any) -> bool:
    where = getattr(array, "__dlpack_device__", None)
    return where is not None and where()[0] in (_DLPACK_CUDA, _DLPACK_MANAGED)


def is_on_device(array: Any) -> bool:
    return not isinstance(array, np.ndarray) and (
        _has_dlpack(array) or hasattr(array, "__cuda_array_interface__")
    )


def stream_handle(stream: Any) -> int:
    """A number, or the stream object of PyTorch, CuPy or cuda.core."""
    if hasattr(stream, "__cuda_stream__"):
        stream = stream.__cuda_stream__()[1]
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    return operator.index(handle or _LEGACY_DEFAULT_STREAM)


def borrow(array: Any, stream: Any = None) -> "_native._OnDevice":
    """DLPack comes first, since it has the producer make our stream wait for its own work."""
    handle, writable, busy = stream_handle(stream), True, None
    if _has_dlpack(array):
        array = array.__dlpack__(stream=handle)
        address, code, shape, strides = _native.describe_dlpack(array)
    else:
        interface = array.__cuda_array_interface__
        code, shape, busy = interface["typestr"], interface["shape"], interface.get("stream")
        address, writable = interface["data"][0], not interface["data"][1]
        size, steps = np.dtype(code).itemsize, interface.get("strides")
        if interface.get("mask") is not None or any(step % size for step in steps or ()):
            raise ValueError("a device array cannot have a mask, or strides within an element")
        strides = None if steps is None else [step // size for step in steps]
    if strides is None:
        strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    return array, address, code, shape, strides, writable, busy, handle
