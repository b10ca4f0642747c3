"""Codecs for zarr-python, which finds them by entry point.

`fieldpack.predictive` and `zfp` are used at once.
To have `numcodecs.zfpy` read and written here too, set
`zarr.config.set({"codecs": {"numcodecs.zfpy": "fieldpack.zarr_codecs.Zfpy"}})`.
"""

import asyncio
import copy
import json
import re
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from zarr.abc.codec import ArrayBytesCodec, ArrayBytesCodecPartialEncodeMixin
from zarr.abc.store import ByteSetter
from zarr.core.array_spec import ArraySpec
from zarr.core.buffer import Buffer, NDBuffer

from . import _native, predictive, zfp
from ._convert import Array, native


@dataclass(frozen=True, init=False)
class _Codec(ArrayBytesCodec):
    name: ClassVar[str]
    is_fixed_size = False
    # Text, since zarr-python hashes codecs.
    configuration: str

    def __init__(self, **configuration: Any) -> None:
        object.__setattr__(self, "configuration", json.dumps(configuration))

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return cls(**data.get("configuration", {}))

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name, "configuration": json.loads(self.configuration)}

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        raise NotImplementedError(f"a chunk of {self.name} has no fixed size")

    def _encode(self, values: Array, configuration: dict[str, Any], fill_value: Any) -> bytes:
        raise NotImplementedError

    def _decode_sync(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> NDBuffer:
        values = np.empty(chunk_spec.shape, chunk_spec.dtype.to_native_dtype().newbyteorder("="))
        _native.decode_chunk(json.dumps(self.to_dict()), chunk_data.as_numpy_array(), values)
        return chunk_spec.prototype.nd_buffer.from_numpy_array(values)

    def _encode_sync(self, chunk_data: NDBuffer, chunk_spec: ArraySpec) -> Buffer:
        values = native(np.atleast_1d(chunk_data.as_numpy_array()))
        encoded = self._encode(values, json.loads(self.configuration), chunk_spec.fill_value)
        return chunk_spec.prototype.buffer.from_bytes(encoded)

    async def _decode_single(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> NDBuffer:
        return await asyncio.to_thread(self._decode_sync, chunk_data, chunk_spec)

    async def _encode_single(self, chunk_data: NDBuffer, chunk_spec: ArraySpec) -> Buffer:
        return await asyncio.to_thread(self._encode_sync, chunk_data, chunk_spec)


class Predictive(_Codec):
    """`fieldpack.predictive`, as in `Predictive(absolute=1e-3)` or `Predictive(relative=1e-3)`.

    With both, the greater error is allowed, and with neither there is no loss. NaN, infinities and
    the array's fill value are exact. Each write to part of a chunk adds its own error to the rest.
    """

    name = "fieldpack.predictive"

    def __init__(self, *, absolute: float = 0.0, relative: float = 0.0) -> None:
        tolerance = {"absolute": absolute, "relative": relative}
        super().__init__(**{key: float(amount) for key, amount in tolerance.items() if amount})

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        given = data.get("configuration", {})
        return cls(absolute=given.get("absolute", 0.0), relative=given.get("relative", 0.0))

    def _encode(self, values: Array, configuration: dict[str, Any], fill_value: Any) -> bytes:
        # Zarr's default fill value is zero, which marks nothing.
        markers = [fill_value] if fill_value else []
        return predictive.compress(values, **configuration, markers=markers)


@dataclass(frozen=True, init=False)
class Zfp(_Codec, ArrayBytesCodecPartialEncodeMixin):
    """The registered `zfp` codec, as in `Zfp(mode="fixed_accuracy", tolerance=1e-3)`.

    Its lossy modes refuse NaN and infinities, except as the fill value beyond the array's edge.
    In shards or beside other codecs they refuse that too, since zarr-python does not say there
    which chunk is being written.
    """

    name = "zfp"
    # Empty until zarr-python has given the codec to an array.
    array_shape: tuple[int, ...] = field(default=(), compare=False)

    def evolve_from_array_spec(self, array_spec: ArraySpec) -> Self:
        # Each array needs its own, since `validate` changes it.
        return copy.copy(self)

    def validate(self, *, shape: tuple[int, ...], dtype: Any, chunk_grid: Any) -> None:
        # Only this call gets the whole array's shape in every release of zarr-python.
        object.__setattr__(self, "array_shape", tuple(shape))

    async def _encode_partial_single(
        self, byte_setter: ByteSetter, chunk_array: NDBuffer, selection: Any, chunk_spec: ArraySpec
    ) -> None:
        """Writes a part of a chunk. Only this call shows which chunk it is, and so its padding."""
        stored = await byte_setter.get(prototype=chunk_spec.prototype)
        if stored is None:
            dtype = chunk_spec.dtype.to_native_dtype()
            values = np.full(chunk_spec.shape, chunk_spec.fill_value, dtype)
        else:
            values = (await self._decode_single(stored, chunk_spec)).as_numpy_array()
        given = chunk_array.as_numpy_array()
        values[selection] = given.reshape(values[selection].shape) if given.ndim else given

        values = self._without_padding(values, getattr(byte_setter, "path", ""))
        chunk = chunk_spec.prototype.nd_buffer.from_numpy_array(values)
        if not chunk_spec.config.write_empty_chunks and chunk.all_equal(chunk_spec.fill_value):
            await byte_setter.delete()
        else:
            await byte_setter.set(await self._encode_single(chunk, chunk_spec))

    def _without_padding(self, values: Array, key: str) -> Array:
        """The chunk at `key`, with its last values repeated beyond the array's edge.

        A chunk in a shard has no key, and stays as it is.
        """
        if not key or len(self.array_shape) != values.ndim or values.ndim == 0:
            return values
        index = np.array(re.split("[/.]", key)[-values.ndim :], int)
        inside = np.minimum(self.array_shape - index * values.shape, values.shape)
        # Finite padding does no harm, and is also what an earlier write has left there.
        beyond = [np.moveaxis(values, axis, 0)[length:] for axis, length in enumerate(inside)]
        if inside.min() < 1 or any(np.isfinite(slab).any() for slab in beyond):
            return values
        widths = [(0, whole - length) for whole, length in zip(values.shape, inside, strict=True)]
        return np.pad(values[tuple(map(slice, inside))], widths, mode="edge")

    def _encode(self, values: Array, configuration: dict[str, Any], fill_value: Any) -> bytes:
        match configuration.get("mode"):
            case "reversible":
                amount = {}
            case "fixed_accuracy":
                amount = {"tolerance": configuration["tolerance"]}
            case "fixed_rate":
                amount = {"rate": configuration["rate"]}
            case "fixed_precision":
                amount = {"precision": configuration["precision"]}
            case "expert":
                limits = [configuration[key] for key in ("minbits", "maxbits", "maxprec", "minexp")]
                mode = _native.ZfpMode.expert(*limits)
                return _native.zfp_encode(values, mode, header=False, threads=1)
            case unknown:
                raise ValueError(f"the zfp mode {unknown!r} is unknown")
        return zfp.compress_numpy(values, **amount, write_header=False)


class Zfpy(_Codec):
    """`numcodecs.zfpy`, with its configuration.

    Lossy ZFP has no NaN or infinity, so a chunk with any, even as padding, is lossless.
    """

    name = "numcodecs.zfpy"

    def _encode(self, values: Array, configuration: dict[str, Any], fill_value: Any) -> bytes:
        match configuration.get("mode"):
            case zfp.mode_fixed_rate:
                keyword = "rate"
            case zfp.mode_fixed_precision:
                keyword = "precision"
            case _:
                keyword = "tolerance"
        if values.ndim > 4:
            # A chunk of a vector or of a series has axes of length 1, and ZFP takes at most four.
            values = np.atleast_1d(values.squeeze())
        if not np.isfinite(values).all():
            # Each chunk's header has its own mode.
            return zfp.compress_numpy(values)
        # Without an amount it is lossless, as zfpy is.
        return zfp.compress_numpy(values, **{keyword: configuration.get(keyword, -1)})
