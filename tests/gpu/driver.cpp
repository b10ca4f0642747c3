// A stand-in for libcuda that runs the kernels on the CPU. It is as strict as it can be:
//
// - Device addresses cannot be dereferenced by the host, and fresh memory holds junk.
// - Work waits on its stream until that is synchronised, and threads run last to first.
// - Calls need the context, and a kernel must be in the PTX with as many parameters.
//
// Tests read and set `stand_in`. STAND_IN_DEVICES sets the number of devices.

#include <cstdlib>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

#include "shim.h"

#include "../../crates/cuda/kernels/kernels.cu"

enum Status { OK = 0, INVALID = 1, NO_MEMORY = 2, NO_DEVICE = 100, NO_CONTEXT = 201, NOT_FOUND = 500, FAILED = 719 };

extern "C" {
struct {
    i64 uploaded, downloaded, launches, allocated, last_stream;
    // Each call that can fail counts this down, and the one that reaches zero fails.
    i64 calls_to_failure;
    // Flips the first bit that is downloaded.
    i64 corrupt;
    // Refuses block-compressed volumes: 1 as views, and 2 as native arrays.
    i64 refuses;
} stand_in;
}

constexpr u64 ON_DEVICE = 1ull << 62;
static std::recursive_mutex mutex;
static thread_local int contexts;
static std::map<u64, size_t> allocations;
static std::map<u64, std::deque<std::function<void()>>> streams;

#define API extern "C" Status
#define LOCKED std::lock_guard<std::recursive_mutex> lock(mutex)
#define IN_CONTEXT LOCKED; if (!contexts) return NO_CONTEXT
#define MAY_FAIL(status) IN_CONTEXT; if (--stand_in.calls_to_failure == 0) return status

// A host address that a kernel is given becomes one that faults.
template <class T = u8> T *on_host(u64 address) { return address ? (T *)(address ^ ON_DEVICE) : nullptr; }

static Status enqueue(u64 stream, std::function<void()> work) {
    stand_in.last_stream = stream;
    streams[stream > 1 ? stream : 0].push_back(work);
    return OK;
}

static void finish(u64 stream, const bool &stop = false) {
    for (auto &own = streams[stream > 1 ? stream : 0]; !own.empty() && !stop; own.pop_front()) own.front()();
}

static void finish_all() {
    for (auto &stream : streams) finish(stream.first);
}

static int device_count() { return getenv("STAND_IN_DEVICES") ? atoi(getenv("STAND_IN_DEVICES")) : 1; }

API cuInit(unsigned) { return device_count() ? OK : NO_DEVICE; }
API cuDriverGetVersion(int *version) { return *version = 12010, OK; }
API cuDeviceGetCount(int *count) { return *count = device_count(), OK; }
API cuDeviceGet(int *device, int ordinal) { return *device = ordinal, OK; }
API cuDeviceGetName(char *name, int size, int) { return strncpy(name, "stand-in on the CPU", size), OK; }
API cuDevicePrimaryCtxRetain(u64 *context, int) { return *context = 1, OK; }
API cuCtxPushCurrent_v2(u64) { return contexts++, OK; }
API cuCtxPopCurrent_v2(u64 *) { IN_CONTEXT; return contexts--, OK; }
API cuCtxGetDevice(int *device) { IN_CONTEXT; return *device = 0, OK; }

API cuCtxSynchronize() { IN_CONTEXT; return finish_all(), OK; }
API cuDeviceGetAttribute(int *limit, int, int) { return *limit = 16384, OK; }

API cuGetErrorString(int status, const char **text) {
    *text = status == NO_MEMORY ? "out of memory" : status == NO_DEVICE ? "no CUDA-capable device is detected" : "it failed";
    return OK;
}

API cuMemAlloc_v2(u64 *address, size_t size) {
    MAY_FAIL(NO_MEMORY);
    void *memory;
    if (!size) return INVALID;
    if (size > 1ull << 35 || posix_memalign(&memory, 256, size)) return NO_MEMORY;
    memset(memory, 0xcd, min_of<size_t>(size, 1 << 26));
    allocations[*address = u64(memory) ^ ON_DEVICE] = size;
    stand_in.allocated += size;
    return OK;
}

API cuMemFree_v2(u64 address) {
    IN_CONTEXT;
    finish_all();
    stand_in.allocated -= allocations.at(address);
    allocations.erase(address);
    return free(on_host(address)), OK;
}

API cuPointerGetAttribute(int *ordinal, int attribute, u64 address) {
    LOCKED;
    auto after = allocations.upper_bound(address);
    if (attribute != 9 || after == allocations.begin()) return INVALID;
    auto [start, size] = *--after;
    return address < start + size ? *ordinal = 0, OK : INVALID;
}

API cuMemHostAlloc(void **memory, size_t size, unsigned) { MAY_FAIL(NO_MEMORY); return *memory = malloc(size), OK; }
API cuMemFreeHost(void *memory) { IN_CONTEXT; return free(memory), OK; }

API cuMemcpyHtoDAsync_v2(u64 to, const void *from, size_t size, u64 stream) {
    MAY_FAIL(FAILED);
    stand_in.uploaded += size;
    return enqueue(stream, [=] { if (size) memcpy(on_host(to), from, size); });
}

API cuMemcpyDtoHAsync_v2(u8 *to, u64 from, size_t size, u64 stream) {
    MAY_FAIL(FAILED);
    stand_in.downloaded += size;
    return enqueue(stream, [=] { memcpy(to, on_host(from), size), *to ^= stand_in.corrupt && size > 8; });
}

API cuMemcpyDtoDAsync_v2(u64 to, u64 from, size_t size, u64 stream) {
    MAY_FAIL(FAILED);
    return enqueue(stream, [=] { memcpy(on_host(to), on_host(from), size); });
}

API cuMemsetD8Async(u64 to, u8 value, size_t size, u64 stream) {
    MAY_FAIL(FAILED);
    return enqueue(stream, [=] { memset(on_host(to), value, size); });
}

API cuStreamSynchronize(u64 stream) {
    IN_CONTEXT;
    finish(stream);
    return --stand_in.calls_to_failure == 0 ? FAILED : OK;
}

struct Event {
    u64 stream = 0;
    bool passed = true;
};

API cuEventCreate(Event **event, unsigned) { MAY_FAIL(NO_MEMORY); return *event = new Event, OK; }
API cuEventDestroy_v2(Event *event) { IN_CONTEXT; return finish_all(), delete event, OK; }
API cuEventSynchronize(Event *event) { IN_CONTEXT; return finish(event->stream, event->passed), OK; }

API cuEventRecord(Event *event, u64 stream) {
    MAY_FAIL(FAILED);
    *event = {stream, false};
    return enqueue(stream, [=] { event->passed = true; });
}

// Copies a launch's arguments, and gives what runs one thread with them.
struct Kernel {
    size_t parameters;
    std::function<std::function<void()>(void **)> bind;
};

template <class T> T argument(void *value) {
    if constexpr (std::is_pointer_v<T>) return on_host<std::remove_pointer_t<T>>(*(u64 *)value);
    else return *(T *)value;
}

template <class... Types> Kernel kernel(void (*function)(Types...)) {
    return {sizeof...(Types), [=](void **next) -> std::function<void()> {
        std::tuple<Types...> arguments{argument<Types>(*next++)...};
        return [=] { std::apply(function, arguments); };
    }};
}

#define NAMED(name) {#name, kernel(name)}
#define BOTH_WAYS(kind) NAMED(encode_##kind), NAMED(decode_##kind)
static std::map<std::string, Kernel> kernels = {
    BOTH_WAYS(32_1), BOTH_WAYS(32_2), BOTH_WAYS(32_3), BOTH_WAYS(64_1), BOTH_WAYS(64_2), BOTH_WAYS(64_3),
    NAMED(scan), NAMED(sum_groups), NAMED(spread_groups), NAMED(copy_strided),
    NAMED(find_ranges), NAMED(halve_level), NAMED(make_texels), NAMED(sample),
};

API cuModuleLoadData(std::string **module, const char *ptx) { MAY_FAIL(FAILED); return *module = new std::string(ptx), OK; }

API cuModuleGetFunction(Kernel **function, std::string *ptx, const char *name) {
    MAY_FAIL(FAILED);
    if (!kernels.count(name)) return NOT_FOUND;
    *function = &kernels[name];
    auto has = [&](size_t place) { return ptx->find(name + ("_param_" + std::to_string(place))) != ptx->npos; };
    return has((*function)->parameters - 1) && !has((*function)->parameters) ? OK : NOT_FOUND;
}

API cuLaunchKernel(Kernel *function, u32 columns, u32 rows, u32, u32 threads, u32, u32, u32, u64 stream, void **arguments, void **) {
    MAY_FAIL(FAILED);
    if (!columns || columns >> 31 || !rows || rows > 65535 || !threads || threads > 1024) return INVALID;
    stand_in.launches++;
    return enqueue(stream, [=, run = function->bind(arguments)] {
        gridDim.x = columns, blockDim.x = threads;
        for (blockIdx.y = rows; blockIdx.y--;)
            for (blockIdx.x = columns; blockIdx.x--;)
                for (threadIdx.x = threads; threadIdx.x--;) run();
    });
}

#include "textures.h"
