// All kernels. They need no system header, and `make ptx` compiles them to kernels.ptx.
//
// Each file uses only those before it:
//
//   bits.cuh      reading and writing bit streams
//   order.cuh     the order in which ZFP codes a block's coefficients
//   block.cuh     one ZFP block, from values to coefficients and back
//   planes.cuh    from coefficients to bit planes, and from those to the stream
//   scan.cuh      the length of a block, without decoding it
//   zfp.cuh       the kernels that encode, decode and scan streams
//   arrays.cuh    the kernels for prefix sums and strided copies
//   texture.cuh   the kernels that make and sample textures
//
// A "block" is ZFP's, of 4 values along each axis. CUDA's is always called a "thread block".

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
