// Streams of bits, which fill 64-bit words from the low end.

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef int i32;
typedef long long i64;

#define INLINE __device__ __forceinline__

template <class T> INLINE T least(T a, T b) { return a < b ? a : b; }
template <class T> INLINE T most(T a, T b) { return a < b ? b : a; }

INLINE u64 thread_number() { return u64(blockIdx.x) * blockDim.x + threadIdx.x; }
INLINE u64 low_bits(u64 bits, u32 count) { return count < 64 ? bits & ~(~0ull << count) : bits; }
INLINE u64 shift_down(u64 bits, u32 count) { return count < 64 ? bits >> count : 0; }
INLINE u32 trailing_zeros(u64 bits) { return bits ? __ffsll(bits) - 1 : 64; }
INLINE u64 funnel(u64 low, u64 high, u32 shift) { return low >> shift | high << 1 << (63 - shift); }

// Past its end it reads as zeros, so no stream can lead a thread out of bounds.
struct Words {
    const u64 *words;
    u64 count;

    INLINE u64 at(u64 index) const { return index < count ? words[index] : 0; }
    INLINE u64 peek(u64 bit) const { return funnel(at(bit / 64), at(bit / 64 + 1), bit % 64); }
};

// The threads of a warp read far apart, so loads are dear. This makes one for every 64 bits.
struct Reader {
    Words source;
    u64 next, low, high;
    u32 shift;

    INLINE Reader(Words source, u64 bit)
        : source(source), next(bit / 64 + 2), low(source.at(next - 2)), high(source.at(next - 1)),
          shift(bit % 64) {}

    INLINE u64 peek() const { return funnel(low, high, shift); }

    // At most 64.
    INLINE void skip(u32 count) {
        shift += count;
        if (shift >= 64) {
            shift -= 64;
            low = high;
            high = source.at(next++);
        }
    }
};

// Writes into zeroed words, or nowhere if they are null. Only a block's first and last word can
// be shared with its neighbours, so only those need an atomic.
struct Writer {
    u64 *word;
    u64 pending;
    u32 count;
    bool shared;

    INLINE Writer(u64 *words, u64 bit)
        : word(words ? words + bit / 64 : nullptr), pending(0), count(bit % 64), shared(count > 0) {}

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
