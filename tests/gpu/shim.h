// Lets a C++ compiler take the kernels' own source. Their threads never wait for each other, so they
// can run one after another.

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

#define __device__
#define __global__
#define __shared__ static
#define __forceinline__ inline
#define __launch_bounds__(threads)

static struct {
    unsigned x, y;
} threadIdx, blockIdx, blockDim, gridDim;

template <class To, class From> To same_bits(From from) {
    To to;
    static_assert(sizeof to == sizeof from);
    std::memcpy(&to, &from, sizeof to);
    return to;
}

// A GPU saturates where C++ is undefined.
template <class Integer> Integer truncated(double value) {
    using Limits = std::numeric_limits<Integer>;
    if (std::isnan(value)) return sizeof(Integer) == 4 ? 0 : Limits::min();
    return value <= Limits::min() ? Limits::min() : value >= Limits::max() ? Limits::max() : value;
}

inline int __float2int_rz(float value) { return truncated<int>(value); }
inline long long __double2ll_rz(double value) { return truncated<long long>(value); }
inline unsigned __float_as_uint(float value) { return same_bits<unsigned>(value); }
inline float __uint_as_float(unsigned bits) { return same_bits<float>(bits); }
inline long long __double_as_longlong(double value) { return same_bits<long long>(value); }
inline double __longlong_as_double(long long bits) { return same_bits<double>(bits); }
inline int __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }
inline int __ffsll(long long bits) { return __builtin_ffsll(bits); }
template <class T> void atomicOr(T *word, T bits) { *word |= bits; }
template <class T> void atomicAdd(T *sum, T part) { *sum += part; }
template <class T> void atomicMax(T *max, T value) { *max = *max < value ? value : *max; }
using std::isfinite;

// In place of instructions.cuh.
inline unsigned short to_half(double value) { return same_bits<unsigned short>(_Float16(value)); }
inline float from_half(unsigned short bits) { return same_bits<_Float16>(bits); }
void fetch(unsigned long long texture, unsigned geometry, unsigned kind, bool mipmapped, float x,
           float y, float z, unsigned layer, float level, unsigned (&texel)[4]);
