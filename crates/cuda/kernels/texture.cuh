// A field's values into uncompressed texels, as crates/texture/src/convert/level.rs does it on the
// CPU, and fetches from texture objects.

// Mirrors the one in crates/texture/src/scaling.rs.
struct Scaling {
    double scale[4], offset[4], markers[12], packing[2];
    u64 log;

    INLINE double physical(double stored) const { return stored * packing[0] + packing[1]; }

    INLINE bool is_ordinary(double stored) const {
        bool ordinary = isfinite(physical(stored)) && (!log || physical(stored) > 0);
        EACH(i, 12) ordinary &= markers[i] != stored;
        return ordinary;
    }
};

// Floats with components fastest, and then x, y and z. `Level` in texture/convert.rs mirrors it.
struct Level {
    u64 shape[3];
    u32 components, is_double, filtered_axes, categorical;

    INLINE u64 texels() const { return shape[0] * shape[1] * shape[2]; }

    INLINE double at(const u8 *values, u64 texel, u32 component) const {
        u64 place = texel * components + component;
        return is_double ? ((const double *)values)[place] : ((const float *)values)[place];
    }

    INLINE void locate(u64 texel, u64 (&place)[3]) const {
        EACH(axis, 3) place[axis] = texel % shape[axis], texel /= shape[axis];
    }

    // The mean of the ordinary values in a box, or for labels the first. NaN if there is none.
    INLINE double blend(const u8 *values, const Scaling &scaling, const u64 (&from)[3],
                        const u64 (&to)[3], u32 component) const {
        double mean = 0, count = 0;
        for (u64 z = from[2]; z < to[2]; z++)
            for (u64 y = from[1]; y < to[1]; y++)
                for (u64 x = from[0]; x < to[0]; x++) {
                    double value = at(values, x + shape[0] * (y + shape[1] * z), component);
                    if (scaling.is_ordinary(value) && !(categorical && count)) mean += (value - mean) / ++count;
                }
        return count ? mean : __longlong_as_double(-1);
    }
};

// A double as an integer with the same order, so that atomics can find a maximum. Zero is below all.
INLINE u64 ordered(double value) {
    u64 bits = __double_as_longlong(value);
    return bits >> 63 ? ~bits : bits | 1ull << 63;
}

// Each thread takes every so manyth texel, so that only a few have to meet in an atomic.
#define EACH_TEXEL(texel, level) \
    for (u64 texel = thread_number(); texel < level.texels(); texel += u64(gridDim.x) * blockDim.x)

// `found` gets the greatest of each component's negated values and of its values, and then the
// number of missing ones.
KERNEL find_ranges(const Level level, const Scaling scaling, const u8 *values, u64 *found) {
    for (u32 component = 0; component < level.components; component++) {
        u64 lowest = 0, highest = 0, missing = 0;
        EACH_TEXEL(texel, level) {
            double value = level.at(values, texel, component);
            if (scaling.is_ordinary(value)) {
                lowest = most(lowest, ordered(-value));
                highest = most(highest, ordered(value));
            } else {
                missing++;
            }
        }
        atomicMax(found + 2 * component, lowest);
        atomicMax(found + 2 * component + 1, highest);
        if (missing) atomicAdd(found + 8, missing);
    }
}

KERNEL halve_level(const Level from, const Level to, const Scaling scaling, const u8 *values, double *halved) {
    EACH_TEXEL(texel, to) {
        u64 place[3], low[3], high[3];
        to.locate(texel, place);
        EACH(axis, 3) {
            low[axis] = place[axis] * from.shape[axis] / to.shape[axis];
            high[axis] = ((place[axis] + 1) * from.shape[axis] + to.shape[axis] - 1) / to.shape[axis];
        }
        for (u32 component = 0; component < to.components; component++) {
            halved[texel * to.components + component] = from.blend(values, scaling, low, high, component);
        }
    }
}

// `Element` in texture/convert.rs mirrors it.
struct Element {
    // What a fetch divides an integer by, and what each component's errors are divided by.
    double unit, peaks[4];
    u32 size, is_float, is_signed, channels;

    // Returns what a fetch will give.
    INLINE double store(u8 *to, double wanted) const {
        double top = double((1ull << (8 * size - is_signed)) - 1);
        double kept = least(most(rint(wanted * unit), is_signed ? -top : 0), top);
        u32 bits = !is_float ? u32(i64(kept)) : size == 4 ? __float_as_uint(wanted) : to_half(wanted);
        if (size == 1) *to = bits;
        else if (size == 2) *(u16 *)to = bits;
        else *(u32 *)to = bits;
        return !is_float ? kept / unit : size == 4 ? __uint_as_float(bits) : from_half(bits);
    }
};

// `errors` gets the largest, and the sum of the squares.
KERNEL make_texels(const Level level, const Scaling scaling, const Element element, const u8 *values,
                   u8 *texels, double *errors) {
    double largest = 0, squares = 0;
    EACH(channel, 4) if (channel < element.channels) EACH_TEXEL(texel, level) {
        u8 *to = texels + (texel * element.channels + channel) * element.size;
        if (channel >= level.components) {
            element.store(to, 0);
            continue;
        }
        double stored = level.at(values, texel, channel);
        bool missing = !scaling.is_ordinary(stored);
        if (missing) {
            u64 place[3], low[3], high[3];
            level.locate(texel, place);
            EACH(axis, 3) {
                u64 reach = axis < level.filtered_axes;
                low[axis] = most(place[axis], reach) - reach;
                high[axis] = least(place[axis] + reach + 1, level.shape[axis]);
            }
            stored = level.blend(values, scaling, low, high, channel);
        }
        double exact = scaling.physical(stored), scale = scaling.scale[channel], offset = scaling.offset[channel];
        double wanted = ((scaling.log ? log10(exact) : exact) - offset) / scale;
        double back = element.store(to, scaling.is_ordinary(stored) ? wanted : 0) * scale + offset;
        double error = missing ? 0 : fabs((scaling.log ? exp10(back) : back) - exact);
        largest = most(largest, error);
        squares += error / element.peaks[channel] * (error / element.peaks[channel]);
    }
    // Doubles without a sign have the order of their bits.
    atomicMax((u64 *)errors, u64(__double_as_longlong(largest)));
    atomicAdd(errors + 1, squares);
}

// Points are x, y, z and a mip level, and become the texels. A layer is z, rounded down.
KERNEL sample(u64 texture, u32 geometry, u32 kind, u32 mipmapped, u32 layers, u64 count, float *points) {
    if (thread_number() >= count) return;
    float *own = points + 4 * thread_number();
    u32 texel[4], layer = least(most(own[2], 0.0f), layers - 1.0f);
    fetch(texture, geometry, kind, mipmapped, own[0], own[1], own[2], layer, own[3], texel);
    EACH(channel, 4) own[channel] = __uint_as_float(texel[channel]);
}
