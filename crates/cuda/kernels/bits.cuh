// Streams of bits, which fill 64-bit words from the low end.

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef int i32;
typedef long long i64;

#define INLINE __device__ __forceinline__

template <class T> INLINE T min_of(T a, T b) { return a < b ? a : b; }
template <class T> INLINE T max_of(T a, T b) { return a < b ? b : a; }

// This thread's number along x of the grid.
INLINE u64 thread_number() { return u64(blockIdx.x) * blockDim.x + threadIdx.x; }

// Unlike C++'s own shifts, these take any count.
INLINE u64 low_bits(u64 bits, u32 count) { return count < 64 ? bits & ~(~0ull << count) : bits; }
INLINE u64 shift_down(u64 bits, u32 count) { return count < 64 ? bits >> count : 0; }
INLINE u32 trailing_zeros(u64 bits) { return bits ? __ffsll(bits) - 1 : 64; }

// The 64 bits from bit `shift` of a pair of words. Shifting twice keeps a shift of 0 defined.
INLINE u64 funnel(u64 low, u64 high, u32 shift) { return low >> shift | high << 1 << (63 - shift); }

// A stream's words. Past their end they read as zeros, so no stream leads a thread out of bounds.
struct Words {
    const u64 *words;
    u64 count;

    INLINE u64 get(u64 index) const { return index < count ? words[index] : 0; }
    INLINE u64 peek(u64 bit) const { return funnel(get(bit / 64), get(bit / 64 + 1), bit % 64); }
};

// Reads a stream in order. The threads of a warp read far apart, so loads are dear, and it keeps
// two words in registers in order to load each only once.
struct Reader {
    Words source;
    // The index of the word after `high`.
    u64 next;
    u64 low, high;
    // The bits of `low` that have been read.
    u32 shift;

    INLINE Reader(Words source, u64 bit)
        : source(source), next(bit / 64 + 2), low(source.get(next - 2)), high(source.get(next - 1)),
          shift(bit % 64) {}

    INLINE u64 peek() const { return funnel(low, high, shift); }

    // `count` is at most 64.
    INLINE void skip(u32 count) {
        shift += count;
        if (shift >= 64) {
            shift -= 64;
            low = high;
            high = source.get(next++);
        }
    }
};

// Writes into zeroed words, or nowhere if they are null. Only a block's first and last word can
// be shared with its neighbours, so only those need an atomic.
struct Writer {
    u64 *word;
    // The bits that are yet to be stored in `word`, and how far up they reach.
    u64 pending;
    u32 count;
    // Whether `word` also has bits of the block before.
    bool shared;

    INLINE Writer(u64 *words, u64 bit)
        : word(words ? words + bit / 64 : nullptr), pending(0), count(bit % 64),
          shared(count > 0) {}

    // `bits` has nothing above `length`, which is at most 64.
    INLINE void put(u64 bits, u32 length) {
        pending |= bits << count;
        if (count + length >= 64) {
            if (word && shared) atomicOr(word++, pending);
            else if (word) *word++ = pending;
            shared = false;
            pending = bits >> 1 >> (63 - count);
        }
        count = (count + length) % 64;
    }

    INLINE void finish() {
        if (word && pending) atomicOr(word, pending);
    }
};
