// The stand-in's arrays and texture objects, with the rules that cuda.h states for them.

extern "C" float bc_channel(u32 view_format, const u8 *block, size_t texel, size_t channel);

struct ArrayDescriptor {
    size_t size[3];
    u32 format, channels, flags;
};

struct Array : ArrayDescriptor {
    std::vector<u8> bytes;

    bool is_layered() const { return flags & 1; }
    u32 rank() const { return size[2] && !is_layered() ? 3 : size[1] ? 2 : 1; }
    // The view that a native BC array is like, or 0.
    u32 as_view() const {
        const u8 views[] = {0x19, 0, 0x1a, 0, 0x1b, 0, 0x1c, 0x1d, 0x1e, 0x1f, 0x20, 0x21, 0x22};
        return format > 0x90 ? views[format - 0x91] : 0;
    }
    u32 channel_size() const { return format == 0x10 ? 2 : format == 0x20 ? 4 : format < 8 ? 1 << (format - 1) : 1 << (format - 8); }
    u32 element_size() const { return !as_view() ? channel_size() * channels : as_view() == 0x19 || as_view() / 2 == 0xe ? 8 : 16; }
    size_t elements(u32 axis) const { return max_of<size_t>(as_view() && axis < 2 ? (size[axis] + 3) / 4 : size[axis], 1); }
};

using Levels = std::vector<Array>;

API cuMipmappedArrayCreate(Levels **levels, const ArrayDescriptor *wanted, u32 count) {
    MAY_FAIL(NO_MEMORY);
    Array array{*wanted};
    bool is_shape = array.size[0] && (array.is_layered() ? array.size[2] : array.size[1] || !array.size[2]);
    if (!is_shape || (!array.as_view() && array.channels == 3)) return INVALID;
    if (array.as_view() && (array.rank() == 1 || (array.rank() == 3 && stand_in.refuses & 2))) return INVALID;
    *levels = new Levels;
    while (count--) {
        array.bytes.assign(array.elements(0) * array.elements(1) * array.elements(2) * array.element_size(), 0xcd);
        (*levels)->push_back(array);
        for (u32 axis = 0; axis < array.rank(); axis++) array.size[axis] = max_of<size_t>(array.size[axis] / 2, 1);
    }
    return stand_in.allocated++, OK;
}

API cuMipmappedArrayGetLevel(Array **array, Levels *levels, u32 level) { MAY_FAIL(FAILED); return *array = &levels->at(level), OK; }
API cuMipmappedArrayDestroy(Levels *levels) { IN_CONTEXT; return finish_all(), delete levels, stand_in.allocated--, OK; }

static std::map<Array *, Levels *> plain_arrays;

API cuArray3DCreate_v2(Array **array, const ArrayDescriptor *wanted) {
    LOCKED;
    Levels *levels;
    if (Status failure = cuMipmappedArrayCreate(&levels, wanted, 1)) return failure;
    return plain_arrays[*array = &levels->front()] = levels, OK;
}

API cuArrayDestroy(Array *array) { LOCKED; return cuMipmappedArrayDestroy(plain_arrays.extract(array).mapped()); }

struct Copy {
    struct {
        size_t at[4];
        u32 type;
        void *host;
        u64 device;
        Array *array;
        void *reserved;
        size_t pitch, height;
    } from, to;
    size_t bytes, rows, depth;
};

// Only whole levels are copied.
API cuMemcpy3DAsync_v2(const Copy *copy, u64 stream) {
    MAY_FAIL(FAILED);
    Array &to = *copy->to.array;
    bool is_whole = copy->bytes == to.elements(0) * to.element_size() && copy->rows == to.elements(1) && copy->depth == to.elements(2);
    if (!is_whole || copy->from.type != 2 || copy->to.type != 3 || copy->from.pitch != copy->bytes || copy->from.height != copy->rows) return INVALID;
    return enqueue(stream, [&to, from = copy->from.device] { memcpy(to.bytes.data(), on_host(from), to.bytes.size()); });
}

struct Resource {
    u32 type;
    void *array;
};

struct Modes {
    u32 address[3], filter, flags, anisotropy, mip_filter;
    float bias, least_level, most_level;
};

struct View {
    u32 format;
    size_t size[3];
    u32 first_level, last_level, first_layer, last_layer;
};

struct TextureObject : Modes {
    Levels &levels;
    bool is_mipmapped;
    // The format of its blocks, or 0.
    u32 blocks;

    char kind() const {
        const Array &array = levels[0];
        return blocks || array.format >= 0x10 || (!(flags & 1) && array.channel_size() < 4) ? 'f' : array.format < 8 ? 'u' : 'i';
    }

    i64 length(const Array &array, u32 axis) const { return max_of<size_t>(array.size[axis], 1) * (blocks && !array.as_view() && axis < 2 ? 4 : 1); }

    double texel(const Array &array, const i64 (&at)[3], u32 channel) const {
        u32 side = blocks ? 4 : 1, size = array.element_size();
        const u8 *element = &array.bytes.at((at[0] / side + array.elements(0) * (at[1] / side + array.elements(1) * at[2])) * size);
        u8 block[16] = {};
        if (blocks) return memcpy(block, element, size), bc_channel(blocks, block, at[0] % 4 + 4 * (at[1] % 4), channel);
        if (channel >= array.channels) return 0;
        u32 bits = 0, width = 8 * array.channel_size(), is_signed = array.format >= 8;
        memcpy(&bits, element + channel * width / 8, width / 8);
        if (array.format >= 0x10) return width == 16 ? from_half(bits) : __uint_as_float(bits);
        double integer = is_signed ? double(i32(bits << (32 - width)) >> (32 - width)) : bits;
        return kind() == 'f' ? max_of(integer / ((1 << (width - is_signed)) - 1), -1.0) : integer;
    }

    // Filters along one axis, and through the recursion along the others.
    double filtered(const Array &array, const float (&point)[3], i64 (&at)[3], u32 axis, u32 channel) const {
        if (axis == array.rank()) return texel(array, at, channel);
        i64 n = length(array, axis);
        double x = double(point[axis]) * (flags & 2 ? n : 1) - (filter ? 0.5 : 0), sum = 0;
        double weight = filter ? std::round((x - std::floor(x)) * 256) / 256 : 0;
        for (i64 next : {0, 1}) {
            i64 i = std::floor(x) + next, wrapped = (i % n + n) % n;
            if (address[axis] == 3 && i != wrapped) continue;
            at[axis] = address[axis] == 1 ? min_of(max_of<i64>(i, 0), n - 1) : address[axis] == 2 && (i - wrapped) / n % 2 ? n - 1 - wrapped : wrapped;
            sum += (next ? weight : 1 - weight) * filtered(array, point, at, axis + 1, channel);
        }
        return sum;
    }
};

API cuTexObjectCreate(TextureObject **object, const Resource *resource, const Modes *modes, const View *view) {
    MAY_FAIL(NO_MEMORY);
    Levels &levels = resource->type ? *(Levels *)resource->array : *plain_arrays.at((Array *)resource->array);
    const Array &array = levels[0];
    TextureObject own{*modes, levels, resource->type == 1, view && view->format >= 0x19 ? view->format : array.as_view()};
    bool valid = (own.kind() == 'f' || !own.filter) && !(own.blocks && own.blocks / 2 != 0x10 && own.flags & 1);
    for (u32 axis = 0; axis < array.rank(); axis++) valid &= own.flags & 2 || (own.address[axis] == 1 && !own.is_mipmapped);
    if (view) {
        const u32 formats[] = {1, 8, 2, 9, 3, 10, 0x10, 0x20}, plain = view->format - 1;
        valid &= own.blocks ? array.format == 3 && array.channels == (own.blocks == 0x19 || own.blocks / 2 == 0xe ? 2 : 4) && array.rank() > 1
                            : array.format == formats[plain / 3] && array.channels == 1u << plain % 3;
        for (u32 axis = 0; axis < 3; axis++) valid &= view->size[axis] == array.size[axis] * (own.blocks && axis < 2 ? 4 : 1);
        valid &= view->last_level == levels.size() - 1 && view->last_layer == (array.is_layered() ? array.size[2] - 1 : 0);
        valid &= !(own.blocks && array.rank() == 3 && stand_in.refuses & 1);
    }
    return valid ? *object = new TextureObject(own), stand_in.allocated++, OK : INVALID;
}

API cuTexObjectDestroy(TextureObject *object) { IN_CONTEXT; return delete object, stand_in.allocated--, OK; }

void fetch(u64 handle, u32 geometry, u32 kind, bool mipmapped, float x, float y, float z, u32 layer, float level, u32 (&texel)[4]) {
    const TextureObject &object = *(TextureObject *)handle;
    const Array &first = object.levels[0];
    // A GPU would give nonsense for the wrong instruction.
    if (geometry != first.rank() - 1 + 3 * first.is_layered() || char(kind) != object.kind() || mipmapped != object.is_mipmapped) abort();
    level = min_of(max_of(level, object.least_level), object.most_level);
    level = object.mip_filter ? level : std::floor(level + 0.5f);
    for (u32 channel = 0; channel < 4; channel++) {
        double sum = 0, fraction = level - std::floor(level);
        for (u32 next = 0; next <= (fraction > 0); next++) {
            i64 at[3] = {0, 0, first.is_layered() ? layer : 0};
            sum += (next ? fraction : 1 - fraction) * object.filtered(object.levels.at(u32(level) + next), {x, y, z}, at, 0, channel);
        }
        texel[channel] = kind == 'f' ? __float_as_uint(sum) : u32(i64(sum));
    }
}
