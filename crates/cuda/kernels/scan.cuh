// Finds where a block ends, without decoding it.
//
// One thread walks a whole stream, so what counts is the chain of dependent steps. A plane takes
// one step, however many ones it has: crates/zfp/src/kernel/read/group_test.rs explains the
// carries.

// The bits parsed at once. More are visible, for a test that follows the last.
constexpr u32 SPAN = 56;

// Moves `position` from a plane's first test to the end of the next plane's raw bits.
INLINE void skip_tests(Words words, u32 size, u64 &position, u32 &significant) {
    constexpr u64 EVEN = 0x5555555555555555;
    for (u64 bits = words.peek(position);;) {
        u64 failed = ((bits - (2 * bits | EVEN)) ^ ~EVEN) & ~bits;
        u64 code = bits & (failed ^ (failed - 1));
        u32 count = trailing_zeros(failed), reach = significant + count - __popcll(code) / 2;
        if (count < SPAN && reach < size) {
            position += count + 1 + reach;
            significant = reach;
            return;
        }
        // Tests and data ones alternate, so half of the ones so far are tests.
        u32 ones = __popcll(low_bits(code, SPAN)), passed = significant + SPAN - (ones + 1) / 2;
        if (count >= SPAN && passed < size) {
            // Go on at the next test or, within a run of zeros, pretend that one came just before.
            position += SPAN - ones % 2;
            significant = passed;
            bits = words.peek(position) | ones % 2;
            continue;
        }
        // The plane runs up to the implied 1. Each 1 on the way adds a test, which brings more
        // bits into view, until the length settles.
        u32 length = size - significant;
        for (u32 previous = 0; length != previous;) {
            previous = length;
            length = size - significant + __popcll(low_bits(code, length)) / 2;
        }
        position += length + size;
        significant = size;
        return;
    }
}

// The bits of the block that begins at bit `start`, and has `size` values of `word_bits`.
INLINE u32 block_length(const Format &format, u32 word_bits, u32 size, Words words, u64 start) {
    BlockHeader header = read_header(format, word_bits, words.peek(start));
    u64 position = start + header.length;
    u32 empty = min_of(trailing_zeros(words.peek(position)), header.precision);
    u32 planes = header.precision - empty, significant = 0;
    for (position += empty; planes && significant < size; planes--) {
        skip_tests(words, size, position, significant);
    }
    // Once all coefficients are significant, the other planes are raw bits.
    u32 length = u32(position - start) - significant + planes * size;
    return max_of(min_of(length, format.max_bits), format.min_bits);
}
