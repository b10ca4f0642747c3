// All kernels. They need no system header, and `make ptx` compiles them to kernels.ptx.

#define KERNEL extern "C" __global__ void

#include "bits.cuh"
#include "order.cuh"
#include "block.cuh"
#include "planes.cuh"
#include "scan.cuh"
#include "zfp.cuh"
#include "arrays.cuh"
// Compiled for a CPU, the kernels get these from their shim.
#ifdef __CUDACC_RTC__
#include "instructions.cuh"
#endif
#include "texture.cuh"
