"""A decoder for version 1 of the predictive codec's stream, which needs only NumPy.

It follows `docs/internals/predictive-codec.md`, section by section and with the same names, and is
written to be read. `fieldpack.predictive.decompress` gives the same bits much faster. This file can
be copied out and used alone. It trusts its input, so a forged stream can exhaust time or memory.

Every rounding is part of the format. Integers become `float32` before they meet a float, and two
scalars meet only if both are `float32`, since NumPy 1 would otherwise compute in `float64`.
"""

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

__all__ = ["decompress"]

Flags = NDArray[np.bool_]
Integers = NDArray[np.int64]
Floats = NDArray[np.floating[Any]]
FloatType = type[np.floating[Any]]

LANES = 32
TOKENS = 256
FIRST_FLIP = 128
LEAST_STATE = 2**16
ROOT_TWO = np.float32(math.sqrt(2))
ROOT_HALF = np.float32(math.sqrt(0.5))
ONE_THIRD = np.float32(1 / 3)


# Conventions


class Reader:
    """Reads a stream's fields, from the least significant bit of its first byte."""

    def __init__(self, stream: bytes) -> None:
        self.stream = stream
        self.position = 0

    def unsigned(self, width: int) -> int:
        end = self.position + width
        if end > 8 * len(self.stream):
            raise ValueError("the stream is truncated")
        covering = self.stream[self.position // 8 : (end + 7) // 8]
        field = int.from_bytes(covering, "little") >> (self.position % 8)
        self.position = end
        return field & ((1 << width) - 1)

    def flag(self) -> bool:
        return self.unsigned(1) == 1

    def number(self, k: int) -> int:
        width = k
        while not self.flag():
            width += 1
        return (1 << width) + self.unsigned(width) - (1 << k)

    def signed(self, k: int) -> int:
        n = self.number(k)
        return n // 2 if n % 2 == 0 else -(n + 1) // 2

    def array(self, dtype: type[np.generic], count: int) -> NDArray[Any]:
        stored = np.dtype(dtype).newbyteorder("<")
        size = count * stored.itemsize
        content = self.unsigned(8 * size).to_bytes(size, "little")
        return np.frombuffer(content, stored).astype(dtype)

    def scalar(self, dtype: FloatType) -> np.floating[Any]:
        # A Python float would not keep the bits of a signalling NaN.
        value: np.floating[Any] = self.array(dtype, 1)[0]
        return value

    def weight(self) -> float:
        return self.signed(10) / 4096 if self.flag() else 0.0

    def offset(self) -> Integers:
        return np.array([self.signed(0) for _ in range(4)], np.int64)

    def align(self) -> None:
        self.position += -self.position % 8


def bits(x: Floats) -> Integers:
    return x.view(np.uint32).astype(np.int64)


def from_bits(n: Integers) -> Floats:
    return n.astype(np.uint32).view(np.float32)


def exponent_of(x: Floats) -> NDArray[np.int32]:
    return (bits(np.abs(x)) >> 23).astype(np.int32) - 127


# Header


class Method(IntEnum):
    RAW = 0
    CONSTANT = 1
    PREDICTED = 2


def decompress(stream: bytes) -> Floats:
    """The array in a stream.

    Raises `ValueError` if the stream is of another format or version, is truncated, or fails the
    coder's final check.
    """
    reader = Reader(stream)
    if reader.array(np.uint8, 3).tobytes() != b"fpp":
        raise ValueError("this is not a stream of the predictive codec")
    version = reader.unsigned(8)
    if version != 1:
        raise ValueError(f"the stream has version {version}, and only version 1 is known")
    dtype: FloatType = np.float64 if reader.flag() else np.float32
    axis_count = reader.unsigned(4)
    shape = [reader.number(6) + 1 for _ in range(axis_count)]
    method = Method(reader.unsigned(2))

    if method == Method.RAW:
        reader.align()
        return reader.array(dtype, math.prod(shape)).reshape(shape)
    if method == Method.CONSTANT:
        return np.full(shape, reader.scalar(dtype), dtype)
    return decode_parts(reader, shape, dtype).reshape(shape)


def decode_parts(reader: Reader, shape: list[int], dtype: FloatType) -> Floats:
    """The values of a stream with method 2, in C order."""
    grid = read_grid(reader, shape)
    scale = read_scale(reader, dtype)
    palette = reader.array(dtype, count=reader.unsigned(2))
    quantizer = read_quantizer(reader, scale)
    predictor = read_predictor(reader, grid, is_linear=isinstance(quantizer, Linear))
    contexts = read_contexts(reader, has_palette=len(palette) > 0)
    underlays = read_underlays(reader, len(palette))
    repeats = read_repeats(reader)
    tables = read_tables(reader)
    coder = read_coder(reader, tables)

    sweep = Sweep(grid, quantizer, predictor, contexts, underlays, repeats, coder)
    decoded = decode_steps(sweep)
    coder.check_finished()

    cells = grid.to_array_order(decoded["cell"])
    entries = grid.to_array_order(decoded["entry"])
    is_entry = entries > 0
    values = np.empty(grid.size, dtype)
    values[is_entry] = palette[entries[is_entry] - 1]
    values[~is_entry] = cells_to_values(reader, cells[~is_entry], scale, quantizer)
    apply_patches(reader, values)
    return values


# The grid


@dataclass
class Grid:
    # For each cell, the index of its value in the array's C order.
    sources: Integers
    visible_shape: list[int]
    line_length: int
    lag: int

    @property
    def size(self) -> int:
        return len(self.sources)

    def indices(self, numbers: Integers) -> Integers:
        """A row of w, z, y and x for each of the cells with these numbers."""
        within_piece = numbers % math.prod(self.visible_shape)
        return np.stack(np.unravel_index(within_piece, self.visible_shape), axis=1)

    def has(self, indices: Integers, offset: Integers) -> Flags:
        moved = indices + offset
        is_within = (moved >= 0) & (moved < self.visible_shape)
        return np.asarray(is_within.all(axis=1))

    def distance(self, offset: Integers) -> int:
        """What to add to a cell's number to get its neighbour's."""
        _, depth, height, width = self.visible_shape
        w, z, y, x = offset
        return int(((w * depth + z) * height + y) * width + x)

    def to_array_order(self, per_cell: NDArray[Any]) -> NDArray[Any]:
        per_value = np.empty_like(per_cell)
        per_value[self.sources] = per_cell
        return per_value


def read_grid(reader: Reader, shape: list[int]) -> Grid:
    positions = np.arange(math.prod(shape), dtype=np.int64)
    cubes = reader.flag()
    if cubes:
        sources = positions.reshape(-1, 4, 4, 4).transpose(0, 3, 1, 2).reshape(1, -1, 4, 4)
        pieces = True
    else:
        order = [reader.unsigned(2) for _ in range(4)]
        padded_shape = [1, 1, 1] + [length for length in shape if length > 1]
        sources = positions.reshape(-1, *padded_shape[-3:]).transpose(order)
        pieces = reader.flag()

    visible_shape = list(sources.shape)
    if pieces:
        cut_axis = next((axis for axis in range(4) if visible_shape[axis] > 1), 3)
        visible_shape[cut_axis] = (visible_shape[cut_axis] + LANES - 1) // LANES
        line_length = math.prod(visible_shape)
        lag = 0
    else:
        line_length = visible_shape[3]
        lag = 2 if line_length >= 64 else 1
    return Grid(sources.ravel(), visible_shape, line_length, lag)


# The order of decoding

# What decoding leaves for each cell. `entry` is 0 for a cell that is not in the palette.
RECORD = np.dtype([("cell", "f4"), ("entry", "i8"), ("level", "f4"), ("activity", "i8")])
Records = NDArray[np.void]


@dataclass
class Sweep:
    """The parts of a stream that decide its cells."""

    grid: Grid
    quantizer: "Quantizer"
    predictor: "Predictor"
    contexts: "Contexts"
    # By entry of the palette, for those that have one.
    underlays: dict[int, Floats]
    repeats: set[int]
    coder: "Coder"


def read_repeats(reader: Reader) -> set[int]:
    """The steps that are in a run of repeats."""
    steps: set[int] = set()
    end = 0
    for _ in range(reader.number(0)):
        start = end + reader.number(3) + 1
        end = start + reader.number(3) + 1
        steps.update(range(start, end))
    return steps


def decode_steps(sweep: Sweep) -> Records:
    grid = sweep.grid
    line, along_line = np.divmod(np.arange(grid.size, dtype=np.int64), grid.line_length)
    # A band is 32 lines, one for each lane.
    band, lane_of = np.divmod(line, LANES)
    steps_per_band = max(grid.line_length, LANES * grid.lag)
    step_of = band * steps_per_band + lane_of * grid.lag + along_line
    by_step_and_lane = np.lexsort((lane_of, step_of))
    step_ends = np.cumsum(np.bincount(step_of))
    schedule = np.split(by_step_and_lane, step_ends[:-1])

    decoded = np.zeros(grid.size, RECORD)
    for step, numbers in enumerate(schedule):
        if step in sweep.repeats:
            decoded[numbers] = decoded[schedule[step - 1]]
            decoded["activity"][numbers] &= 1
        else:
            decode_step(sweep, decoded, numbers, lane_of[numbers])
    return decoded


def decode_step(sweep: Sweep, decoded: Records, numbers: Integers, lanes: Integers) -> None:
    """Decodes the cells with these numbers, one for each of `lanes`, into `decoded`."""
    p = sweep.predictor.predict(sweep.grid, decoded["level"], numbers)
    surroundings = sweep.contexts.surroundings(sweep.grid, decoded["activity"], numbers)
    expectation = sweep.quantizer.expect(p, surroundings.around)
    context = sweep.contexts.context(surroundings, expectation.spacing)
    symbols = sweep.coder.read_symbols(lanes, context)

    unsigned_cell = sweep.quantizer.walk(expectation.base, symbols.residual)
    cell = np.where(expectation.is_negative != symbols.flip, -unsigned_cell, unsigned_cell)
    level = sweep.quantizer.level(cell)
    miss = miss_of(sweep.quantizer, p, level, symbols)
    for entry, underlay in sweep.underlays.items():
        level = np.where(symbols.entry == entry, sweep.quantizer.level(underlay), level)

    decoded["cell"][numbers] = cell
    decoded["entry"][numbers] = symbols.entry
    decoded["level"][numbers] = level
    decoded["activity"][numbers] = sweep.contexts.activity(surroundings, miss, symbols.entry > 0)


def read_underlays(reader: Reader, entry_count: int) -> dict[int, Floats]:
    underlays = {}
    for entry in range(1, entry_count + 1):
        if reader.flag():
            underlays[entry] = reader.array(np.float32, 1)
    return underlays


# Prediction

# A set of axes has 1 for x, 2 for y and 4 for z. These are the bits of w, z, y and x.
AXIS_BITS = np.array([0, 4, 2, 1], np.int64)
# The interior's terms are kept beside the faces', under a number that no face has.
INTERIOR = 8


@dataclass
class Term:
    offset: Integers
    weight: float


def corner(axes: int) -> Integers:
    """The offset that is one back along each of `axes`."""
    return np.where(AXIS_BITS & axes, -1, 0)


def anchor(axes: int) -> int:
    return axes & -axes


def subsets(axes: int) -> list[int]:
    """Those that are not empty, in ascending order."""
    return [subset for subset in range(1, 8) if subset & axes == subset]


@dataclass
class Predictor:
    # Whether the quantizer is of kind 0.
    is_linear: bool
    axes: int
    far: list[Term]
    # By face, or INTERIOR.
    terms: dict[int, list[Term]]

    def predict(self, grid: Grid, levels: Floats, numbers: Integers) -> Floats:
        indices = grid.indices(numbers)
        faces = (indices > 0) @ AXIS_BITS
        is_interior = faces == self.axes
        for term in self.far:
            is_interior &= grid.has(indices, term.offset)
        groups = np.where(is_interior & (faces > 0), INTERIOR, faces)

        p = np.zeros(len(numbers), np.float32)
        for group in set(groups.tolist()) - {0}:
            members = groups == group
            p[members] = self.weighted_sum(grid, levels, numbers[members], group)

        follows_a_plane = (faces == 0) & (indices[:, 0] > 0)
        plane_size = math.prod(grid.visible_shape[2:])
        p[follows_a_plane] = levels[numbers[follows_a_plane] - plane_size]
        return p

    def weighted_sum(self, grid: Grid, levels: Floats, numbers: Integers, group: int) -> Floats:
        # With a = 0, the sum of kinds 1 and 2 is exactly that of kind 0.
        a = np.zeros(len(numbers), np.float32)
        if not self.is_linear:
            face = self.axes if group == INTERIOR else group
            a[:] = levels[numbers + grid.distance(corner(anchor(face)))]
        total = np.zeros_like(a)
        for term in self.terms[group]:
            level = levels[numbers + grid.distance(term.offset)]
            total += (level - a) * np.float32(term.weight)
        return a + total


def read_predictor(reader: Reader, grid: Grid, is_linear: bool) -> Predictor:
    axes = int((np.array(grid.visible_shape) > 1) @ AXIS_BITS)
    terms = {}
    for face in subsets(axes):
        terms[face] = read_corners(reader, face)
    interior_corners = read_corners(reader, axes)
    far = []
    for _ in range(reader.number(3)):
        offset = reader.offset()
        far.append(Term(offset, reader.weight()))
    terms[INTERIOR] = far + interior_corners

    if is_linear and axes != 0:
        for group in terms.values():
            # The anchor is the least subset, so its term is the last.
            group[-1].weight = 1 - sum(term.weight for term in group[:-1])
    return Predictor(is_linear, axes, far, terms)


def read_corners(reader: Reader, face: int) -> list[Term]:
    """The terms of a face's corners in descending order, with a weight of 0 for the anchor."""
    terms = []
    for subset in subsets(face):
        weight = 0.0 if subset == anchor(face) else reader.weight()
        terms.append(Term(corner(subset), weight))
    return terms[::-1]


# Contexts


def log(x: Floats) -> Integers:
    return bits(x) >> 18


def add(m: Integers, n: Integers) -> Integers:
    """About the activity of the sum of two misses."""
    carry: Integers = np.maximum(32 - np.abs(m - n) // 4, 0)
    return np.maximum(m, n) + carry


@dataclass
class Surroundings:
    around: Integers
    # How many of a, b and c are odd. With a palette, those are the entries.
    odd_count: Integers


@dataclass
class Contexts:
    third: Integers
    inherited: int
    own: int
    has_palette: bool

    def surroundings(self, grid: Grid, activities: Integers, numbers: Integers) -> Surroundings:
        indices = grid.indices(numbers)
        absent = -1
        found = np.full((3, len(numbers)), absent, np.int64)
        for row, offset in zip(found, [corner(1), corner(2), self.third], strict=True):
            has = grid.has(indices, offset) & offset.any()
            row[has] = activities[numbers[has] + grid.distance(offset)]
        greatest = found.max(axis=0, initial=0)
        a, b, c = np.where(found == absent, greatest, found)
        around = np.maximum(add(add(a, b), c) - 51, 0)
        return Surroundings(around, odd_count=a % 2 + b % 2 + c % 2)

    def context(self, surroundings: Surroundings, spacing: Floats) -> Integers:
        octave: Integers = np.clip((surroundings.around + 256 - log(spacing)) // 32, 0, 30)
        return 4 * octave + surroundings.odd_count if self.has_palette else octave

    def activity(self, surroundings: Surroundings, miss: Floats, is_entry: Flags) -> Integers:
        from_neighbours = np.maximum(surroundings.around - self.inherited, 0)
        from_miss = np.maximum(log(miss) - self.own, 0)
        activity = np.minimum(add(from_neighbours, from_miss), 7680)
        return activity - activity % 2 + is_entry if self.has_palette else activity


def read_contexts(reader: Reader, has_palette: bool) -> Contexts:
    third = reader.offset()
    inherited = reader.unsigned(8)
    own = reader.unsigned(8)
    return Contexts(third, inherited, own, has_palette)


# Tables


@dataclass
class Tables:
    precision: int
    # By context and token. A token's slots are from its own start to the next token's.
    starts: Integers


def read_tables(reader: Reader) -> Tables:
    precision = reader.unsigned(2) + 10
    starts = np.zeros((reader.number(4), TOKENS + 1), np.int64)
    list_lengths = {0: 0, FIRST_FLIP: 0}
    for context in range(len(starts)):
        roots = [0] * TOKENS
        if reader.flag():
            for first in list_lengths:
                list_lengths[first] += reader.signed(0)
                roots[first : first + list_lengths[first]] = read_roots(reader, list_lengths[first])
        else:
            roots[0] = 1
        starts[context, 1:] = slot_ends(roots, slot_count=2**precision)
    return Tables(precision, starts)


def read_roots(reader: Reader, length: int) -> list[int]:
    roots = []
    root = 0
    for _ in range(length):
        k = (root // 4 + 1).bit_length() - 1
        root += reader.signed(k)
        roots.append(root)
    return roots[::-1]


def slot_ends(roots: list[int], slot_count: int) -> Integers:
    """Where each token's slots end. Those of a token with the root 0 end where they start."""
    squares = np.array(roots, np.int64) ** 2
    claims = np.maximum(squares * slot_count - squares.sum(), 0)
    all_claims = claims.sum()
    tokens_so_far = np.cumsum(squares > 0)
    spare_slots = slot_count - tokens_so_far[-1]
    shares: Integers = (np.cumsum(claims) * spare_slots + all_claims // 2) // all_claims
    return tokens_so_far + shares


# Symbols


@dataclass
class Symbols:
    residual: Integers
    flip: Flags
    # The entry of the palette, or 0.
    entry: Integers


@dataclass
class Coder:
    tables: Tables
    states: Integers
    # Those that are left. Escapes are taken from the front, and words from the back.
    escapes: NDArray[np.uint8]
    words: NDArray[np.uint16]

    def read_symbols(self, lanes: Integers, context: Integers) -> Symbols:
        token = self.read_tokens(lanes, context)
        is_escape = token == 0
        token[is_escape] = self.take_escapes(int(is_escape.sum()))

        t = token % FIRST_FLIP
        width = np.maximum(t // 4 - 2, 0)
        n = ((t - 4 - 4 * width) << width) + self.read_raw_bits(lanes, width)
        residual = np.where(n % 2 == 0, n // 2, -(n + 1) // 2)
        is_entry = token < 4
        return Symbols(
            residual=np.where(is_entry, 0, residual),
            flip=token >= FIRST_FLIP,
            entry=np.where(is_entry, token, 0),
        )

    def read_tokens(self, lanes: Integers, context: Integers) -> Integers:
        starts = self.tables.starts
        quotient, slot = np.divmod(self.states[lanes], 2**self.tables.precision)
        token: Integers = (starts[context] <= slot[:, np.newaxis]).sum(axis=1, dtype=np.int64) - 1
        first_slot = starts[context, token]
        frequency = starts[context, token + 1] - first_slot
        self.states[lanes] = frequency * quotient + slot - first_slot
        return token

    def take_escapes(self, count: int) -> NDArray[np.uint8]:
        if count > len(self.escapes):
            raise ValueError("the stream is damaged: it has too few escapes")
        taken = self.escapes[:count]
        self.escapes = self.escapes[count:]
        return taken

    def read_raw_bits(self, lanes: Integers, width: Integers) -> Integers:
        # The first round shares a refill with the token, which has used `precision` bits of 16.
        taken = np.minimum(width, 16 - self.tables.precision)
        raw_bits = self.shift_out_and_refill(lanes, taken)
        while (taken < width).any():
            count = np.minimum(width - taken, 16)
            raw_bits += self.shift_out_and_refill(lanes, count) << taken
            taken += count
        return raw_bits

    def shift_out_and_refill(self, lanes: Integers, count: Integers) -> Integers:
        low_bits = self.states[lanes] % (1 << count)
        self.states[lanes] >>= count

        is_low = self.states < LEAST_STATE
        words_left = len(self.words) - int(is_low.sum())
        if words_left < 0:
            raise ValueError("the stream is damaged: it has too few words")
        self.states[is_low] = (self.states[is_low] << 16) + self.words[words_left:]
        self.words = self.words[:words_left]
        return low_bits

    def check_finished(self) -> None:
        if (self.states != LEAST_STATE).any() or len(self.words) > 0 or len(self.escapes) > 0:
            raise ValueError("the stream is damaged: the coder's final check failed")


def read_coder(reader: Reader, tables: Tables) -> Coder:
    escape_count = reader.number(2)
    word_count = reader.number(10)
    states = np.zeros(LANES, np.int64)
    for lane in range(LANES):
        width = 16 + reader.unsigned(4)
        states[lane] = 2**width + reader.unsigned(width)
    reader.align()
    escapes = reader.array(np.uint8, escape_count)
    words = reader.array(np.uint16, word_count)
    return Coder(tables, states, escapes, words)


# Quantizers


def place(m: Floats, log_step: np.floating[Any]) -> Floats:
    at_least_one = np.maximum(m, 1)
    exponent = exponent_of(at_least_one)
    mantissa = np.ldexp(at_least_one, -exponent)
    linear_part = np.minimum(m, 1) * ROOT_TWO
    within_octave = np.sqrt(mantissa * 3 - 2) - 1
    octaves: Floats = linear_part + within_octave + exponent.astype(np.float32)
    return octaves * (np.float32(1) / log_step)


def magnitude(q: Floats, log_step: np.floating[Any]) -> Floats:
    s = np.minimum(q * log_step, ROOT_TWO)
    c = np.minimum(q * log_step - s, 126)
    e = np.floor(c)
    r = c - e + 1
    mantissa = s * ROOT_HALF * ((r * r + 2) * ONE_THIRD)
    return np.asarray(np.ldexp(mantissa, e.astype(np.int32)))


def signed_magnitude(cells: Floats, log_step: np.floating[Any]) -> Floats:
    return np.asarray(np.copysign(magnitude(np.abs(cells), log_step), cells))


@dataclass
class Expectation:
    """What a quantizer makes of a prediction, before it sees the symbol."""

    # The cell's magnitude and sign, if it has no residual and no flip.
    base: Floats
    is_negative: Flags
    spacing: Floats


@dataclass
class Stepped:
    """What kinds 0 and 1 share: their cells count steps, from 0 to `top`."""

    top: np.float32
    centred: bool

    def snap(self, q: Floats) -> Floats:
        # Beside such a number, a float32 has room only for sixteenths, or for whole numbers.
        rounder = np.float32(2**19 if self.centred else 2**23)
        return np.clip(q, 0, self.top) + rounder - rounder

    def walk(self, base: Floats, residual: Integers) -> Floats:
        return np.clip(base + residual.astype(np.float32), 0, self.top)


@dataclass
class Linear(Stepped):
    """Kind 0."""

    def expect(self, p: Floats, around: Integers) -> Expectation:
        return Expectation(self.snap(p), np.zeros(len(p), bool), spacing=np.ones_like(p))

    def level(self, cell: Floats) -> Floats:
        return np.abs(cell)


@dataclass
class Logarithmic(Stepped):
    """Kind 1."""

    log_step: np.floating[Any]

    def expect(self, p: Floats, around: Integers) -> Expectation:
        m = expected_magnitude(p, around)
        spacing = np.maximum(m, 1) * (self.log_step * ROOT_HALF)
        return Expectation(self.snap(place(m, self.log_step)), p < 0, spacing)

    def level(self, cell: Floats) -> Floats:
        return signed_magnitude(cell, self.log_step)


@dataclass
class Floating:
    """Kind 2, whose cells are floats without the last `dropped` bits."""

    bottom: np.floating[Any]
    top: np.floating[Any]
    dropped: int

    def expect(self, p: Floats, around: Integers) -> Expectation:
        m = np.clip(expected_magnitude(p, around), self.bottom, self.top)
        multiple = 2**self.dropped
        base = from_bits((bits(m) + multiple // 2) // multiple * multiple)
        e = exponent_of(np.maximum(base, self.bottom))
        spacing = np.ldexp(np.ones_like(p), e + self.dropped - 23)
        return Expectation(base, p < 0, spacing)

    def walk(self, base: Floats, residual: Integers) -> Floats:
        return from_bits(bits(base) + (residual << self.dropped))

    def level(self, cell: Floats) -> Floats:
        return cell


Quantizer = Linear | Logarithmic | Floating


def expected_magnitude(p: Floats, around: Integers) -> Floats:
    return np.maximum(np.abs(p), from_bits(around << 18))


def miss_of(quantizer: Quantizer, p: Floats, level: Floats, symbols: Symbols) -> Floats:
    if isinstance(quantizer, Linear):
        return np.abs(symbols.residual).astype(np.float32)
    is_hit = (symbols.residual == 0) & ~symbols.flip
    return np.where(is_hit, np.float32(0), np.abs(level - p))


def read_quantizer(reader: Reader, scale: "Scale") -> Quantizer:
    kind = reader.unsigned(2)
    if kind == 2:
        bottom = reader.scalar(np.float32)
        top = reader.scalar(np.float32)
        return Floating(bottom, top, dropped=reader.unsigned(5))
    top = np.float32(reader.number(8))
    centred = reader.flag()
    if kind == 0:
        return Linear(top, centred)
    if kind == 1 and scale.log_step is not None:
        return Logarithmic(top, centred, scale.log_step)
    raise ValueError("the stream is damaged: its quantizer is not valid")


# From cells to values


@dataclass
class Scale:
    """The scale, and the tail format that follows it."""

    origin: np.floating[Any]
    unit: np.floating[Any]
    min: np.floating[Any]
    max: np.floating[Any]
    log_step: np.floating[Any] | None
    tail_width: int
    tails_repeat: bool


def read_scale(reader: Reader, dtype: FloatType) -> Scale:
    return Scale(
        origin=reader.scalar(dtype),
        unit=reader.scalar(dtype),
        min=reader.scalar(dtype),
        max=reader.scalar(dtype),
        log_step=reader.scalar(np.float32) if reader.flag() else None,
        tail_width=reader.unsigned(5),
        tails_repeat=reader.flag(),
    )


def cells_to_values(reader: Reader, cells: Floats, scale: Scale, quantizer: Quantizer) -> Floats:
    """The values of the cells that are not entries of the palette, whose tails are read here."""
    dtype = scale.unit.dtype
    if scale.log_step is not None:
        cells = signed_magnitude(cells, scale.log_step)

    if scale.tail_width == 0:
        in_units = cells.astype(dtype)
    else:
        worth = np.full(len(cells), 2.0**-scale.tail_width)
        if isinstance(quantizer, Floating):
            worth = np.copysign(np.ldexp(worth, exponent_of(cells) - 23), cells)
        in_units = cells.astype(np.float64) + read_tails(reader, len(cells), scale) * worth

    # A value beside the type's greatest may overflow, and `max` then brings it back.
    with np.errstate(over="ignore"):
        values = (scale.origin + in_units) * scale.unit
    # Unlike `clip`, these say what becomes of a zero's sign.
    values = np.where(values > scale.min, values, scale.min)
    values = np.where(values < scale.max, values, scale.max)
    return values.astype(dtype)


def read_tails(reader: Reader, count: int, scale: Scale) -> Integers:
    tails = np.zeros(count, np.int64)
    tail = 0
    for index in range(count):
        if not scale.tails_repeat or reader.flag():
            tail = reader.unsigned(scale.tail_width)
        tails[index] = tail
    return tails


def apply_patches(reader: Reader, values: Floats) -> None:
    dtype = values.dtype.type
    index = -1
    value = dtype(0)
    for _ in range(reader.number(0)):
        index += reader.number(1) + 1
        if reader.flag():
            value = reader.scalar(dtype)
        values[index] = value
