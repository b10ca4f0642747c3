// What CUDA's headers would otherwise supply.

INLINE u16 to_half(double value) {
    u16 bits;
    asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(value));
    return bits;
}

INLINE float from_half(u16 bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

#define TEX(instruction, operands) \
    asm volatile(instruction " {%0, %1, %2, %3}, " operands ";" \
                 : "=r"(texel[0]), "=r"(texel[1]), "=r"(texel[2]), "=r"(texel[3]) \
                 : "l"(texture), "f"(x), "f"(y), "f"(z), "r"(layer), "f"(level))
#define TYPED(shape, operands) \
    if (kind == 'f') TEX(shape ".v4.f32.f32", operands); \
    else if (kind == 'i') TEX(shape ".v4.s32.f32", operands); \
    else TEX(shape ".v4.u32.f32", operands)
#define SHAPED(shape, coordinates) \
    if (mipmapped) { TYPED("tex.level." shape, "[%4, {" coordinates "}], %9"); } \
    else { TYPED("tex." shape, "[%4, {" coordinates "}]"); } \
    break

// `geometry` counts as `Geometry` does, and `kind` is NumPy's letter for the type that is returned.
INLINE void fetch(u64 texture, u32 geometry, u32 kind, bool mipmapped, float x, float y, float z,
                  u32 layer, float level, u32 (&texel)[4]) {
    switch (geometry) {
    case 0: SHAPED("1d", "%5");
    case 1: SHAPED("2d", "%5, %6");
    case 2: SHAPED("3d", "%5, %6, %7, %7");
    case 3: SHAPED("a1d", "%8, %5");
    default: SHAPED("a2d", "%8, %5, %6, %6");
    }
}
