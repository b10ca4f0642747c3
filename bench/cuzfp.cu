// Times LLNL's cuZFP at rate 8 on a cube of floats that is on the device, and prints GB/s each way.
// Usage: cuzfp FILE.raw SIDE

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <vector>

#include "zfp.h"

static void expect(bool holds, const char *what) {
    if (holds) return;
    std::fprintf(stderr, "cuzfp: %s failed\n", what);
    std::exit(1);
}

int main(int count, char **arguments) {
    expect(count == 3, "reading the arguments");
    size_t side = std::atol(arguments[2]), size = side * side * side * sizeof(float);
    std::vector<char> host(size);
    expect(bool(std::ifstream(arguments[1], std::ios::binary).read(host.data(), size)), "reading the file");

    void *values, *words;
    expect(!cudaMalloc(&values, size) && !cudaMalloc(&words, size), "allocating on the GPU");
    expect(!cudaMemcpy(values, host.data(), size, cudaMemcpyHostToDevice), "uploading");
    zfp_field *field = zfp_field_3d(values, zfp_type_float, side, side, side);
    zfp_stream *zfp = zfp_stream_open(stream_open(words, size));
    zfp_stream_set_rate(zfp, 8, zfp_type_float, 3, zfp_false);
    expect(zfp_stream_set_execution(zfp, zfp_exec_cuda), "choosing CUDA");

    for (bool encodes : {true, false}) {
        double best = 1e9;
        for (int round = 0; round < 10; round++) {
            zfp_stream_rewind(zfp);
            auto start = std::chrono::steady_clock::now();
            size_t bytes = encodes ? zfp_compress(zfp, field) : zfp_decompress(zfp, field);
            expect(bytes && !cudaDeviceSynchronize(), "coding");
            best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
        }
        std::printf("%g\n", size / 1e9 / best);
    }
}
