// ZFP with one thread for each block. Along y of the grid, one launch takes many streams.

// A stream, and the array that it codes. Axes are x, y, z. `Stream` in streams.rs mirrors it.
struct Stream {
    u64 first_bit, end_bit;
    u64 block_count;
    // Where the blocks' positions begin in the list of them. A fixed rate needs no list.
    u64 first_position;
    // The offset in the array of the value at (0, 0, 0), which may lie outside it.
    i64 origin, strides[3];
    // Only the values from `low` to below `high` are in the array.
    u64 shape[3], low[3], high[3];
    Format format;

    INLINE bool is_fixed_rate() const { return format.min_bits == format.max_bits; }
    INLINE Words within(const u64 *words) const { return {words, (end_bit + 63) / 64}; }

    // The bit of the words at which a block begins.
    INLINE u64 position(const u64 *positions, u64 block) const {
        if (is_fixed_rate()) return first_bit + block * format.max_bits;
        return first_bit + positions[first_position + block];
    }
};

// The bits of a launch's status. streams.rs turns them into errors.
constexpr u32 TRUNCATED = 1, HAS_NAN_OR_INFINITY = 2;

// The part of one block that lies in the array, and where it lies.
template <class Word, u32 RANK> struct Footprint {
    struct alignas(16) Row {
        Word values[4];
    };
    const Stream &stream;
    // The offset in the array of the block's first value.
    i64 corner;
    // Within the block, the values from `from` to below `to` are in the array.
    u32 from[3], to[3];
    bool empty;
    // Whether the block is whole, and each of its rows is contiguous and aligned as a `Row`.
    bool in_rows;

    INLINE Footprint(const Stream &stream, const Word *array, u64 block)
        : stream(stream), corner(stream.origin), from{0, 0, 0}, to{1, 1, 1}, empty(false),
          in_rows(stream.strides[0] == 1) {
        EACH(axis, RANK) {
            u64 count = (stream.shape[axis] + 3) / 4;
            u64 start = 4 * (axis + 1 < RANK ? block % count : block);
            block /= count;
            corner += i64(start) * stream.strides[axis];
            from[axis] = min_of<u64>(max_of(stream.low[axis], start) - start, 4);
            to[axis] = min_of<u64>(max_of(stream.high[axis], start) - start, 4);
            empty |= from[axis] >= to[axis];
            in_rows &= to[axis] - from[axis] == 4;
            in_rows &= axis == 0 || stream.strides[axis] * sizeof(Word) % 16 == 0;
        }
        in_rows &= (u64(array) + corner * sizeof(Word)) % 16 == 0;
    }

    INLINE i64 row(u32 y, u32 z) const {
        return corner + y * stream.strides[1] + z * stream.strides[2];
    }

    // The index that stands in for one past the array's edge. As in libzfp's `pad_block`, the lines
    // a, ab and abc become aaaa, abba and abca.
    INLINE u32 padded(u32 axis, u32 index) const {
        return index < to[axis] ? index : index == 2 ? to[axis] - 1 : 0;
    }

    // Whole, aligned rows move 16 bytes at a time. Other blocks take a loop, and so the shelf.
    INLINE void load(Block<Word, RANK> &block, const Word *array) const {
        if (in_rows) {
            EACH(line, block.SIZE / 4) {
                Row whole = *reinterpret_cast<const Row *>(array + row(line % 4, line / 4));
                EACH(x, 4) block.values[4 * line + x] = whole.values[x];
            }
            return;
        }
        _Pragma("unroll 1") for (u32 line = 0; line < block.SIZE / 4; line++) {
            const Word *start = array + row(padded(1, line % 4), padded(2, line / 4));
            EACH(x, 4) block.shelve(4 * line + x, start[padded(0, x) * stream.strides[0]]);
        }
        EACH(i, block.SIZE) block.values[i] = block.shelved(i);
    }

    INLINE void store(const Block<Word, RANK> &block, Word *array) const {
        if (in_rows) {
            EACH(line, block.SIZE / 4) {
                Row whole;
                EACH(x, 4) whole.values[x] = block.values[4 * line + x];
                *reinterpret_cast<Row *>(array + row(line % 4, line / 4)) = whole;
            }
            return;
        }
        EACH(i, block.SIZE) block.shelve(i, block.values[i]);
        _Pragma("unroll 1") for (u32 z = from[2]; z < to[2]; z++) {
            _Pragma("unroll 1") for (u32 y = from[1]; y < to[1]; y++) {
                EACH(x, 4) if (from[0] <= x && x < to[0]) {
                    array[row(y, z) + x * stream.strides[0]] = block.shelved(16 * z + 4 * y + x);
                }
            }
        }
    }
};

// Encodes one block. Without `words`, it writes only the block's length, to `positions`.
template <class Word, u32 RANK>
INLINE void encode(const Stream &stream, const Word *array, u64 *words, u64 *positions,
                   u32 *status) {
    u64 number = thread_number();
    if (number >= stream.block_count) return;
    const Format &format = stream.format;
    Block<Word, RANK> block;
    Footprint<Word, RANK>(stream, array, number).load(block, array);

    BlockHeader header;
    Planes<Word, RANK> planes{block};
    bool not_finite = false;
    u64 bits;
    // Each branch puts the block away itself. Joining them in registers would take twice as many.
    if (format.reversible) {
        bits = block.template forward<true>(format, header, not_finite);
        planes.from_block();
    } else {
        bits = block.template forward<false>(format, header, not_finite);
        planes.from_block();
    }
    if (not_finite) atomicOr(status, HAS_NAN_OR_INFINITY);

    Writer writer(words, words ? stream.position(positions, number) : 0);
    writer.put(bits, header.length);
    u32 budget = format.max_bits - header.length, significant = 0;
    for (u32 plane = block.BITS; budget && plane > block.BITS - header.precision;) {
        write_plane(writer, planes.get(--plane), block.SIZE, significant, budget);
    }
    writer.finish();
    if (!words) positions[number] = max_of(format.max_bits - budget, format.min_bits);
}

// Decodes one block, of the stream that y of the grid names.
template <class Word, u32 RANK>
INLINE void decode(const Stream *streams, const u64 *words, const u64 *positions, Word *array) {
    const Stream &stream = streams[blockIdx.y];
    u64 number = thread_number();
    if (number >= stream.block_count) return;
    Footprint<Word, RANK> footprint(stream, array, number);
    if (footprint.empty) return;
    const Format format = stream.format;
    Block<Word, RANK> block = {};
    Planes<Word, RANK> planes{block};

    Reader reader(stream.within(words), stream.position(positions, number));
    BlockHeader header = read_header(format, block.BITS, reader.peek());
    reader.skip(header.length);
    u32 budget = format.max_bits - header.length, significant = 0, plane = block.BITS;
    while (budget && plane > block.BITS - header.precision) {
        planes.set(--plane, read_plane(reader, block.SIZE, significant, budget));
    }
    planes.to_block(plane);
    if (format.reversible) {
        block.template inverse<true>(format, header.exponent);
        footprint.store(block, array);
    } else {
        block.template inverse<false>(format, header.exponent);
        footprint.store(block, array);
    }
}

// The kernels for values of one width in one rank, such as `encode_32_3` and `decode_32_3`.
#define CODEC(bits, rank) \
    KERNEL __launch_bounds__(CODERS) encode_##bits##_##rank( \
        const Stream stream, const u##bits *array, u64 *words, u64 *positions, u32 *status) { \
        encode<u##bits, rank>(stream, array, words, positions, status); \
    } \
    KERNEL __launch_bounds__(CODERS) decode_##bits##_##rank( \
        const Stream *__restrict__ streams, const u64 *__restrict__ words, \
        const u64 *__restrict__ positions, u##bits *__restrict__ array) { \
        decode<u##bits, rank>(streams, words, positions, array); \
    }
CODEC(32, 1) CODEC(32, 2) CODEC(32, 3) CODEC(64, 1) CODEC(64, 2) CODEC(64, 3)

// One thread for each stream lists the positions of its blocks.
KERNEL scan(const Stream *streams, u32 count, u32 word_bits, u32 size, const u64 *words,
            u64 *positions, u32 *status) {
    if (thread_number() >= count) return;
    const Stream stream = streams[thread_number()];
    if (stream.is_fixed_rate()) return;
    u64 bit = stream.first_bit;
    for (u64 block = 0; block < stream.block_count; block++) {
        positions[stream.first_position + block] = bit - stream.first_bit;
        bit += block_length(stream.format, word_bits, size, stream.within(words), bit);
    }
    if (bit > stream.end_bit) atomicOr(status, TRUNCATED);
}
