/* `make header` generates this file from crates/texture/src/format.rs. */

#ifndef FIELDPACK_FORMATS_H
#define FIELDPACK_FORMATS_H

// CUDA's names, with a prefix so that its own headers can be included too.
typedef enum fp_view_format {
  fp_cudaResViewFormatNone = 0x00,
  fp_cudaResViewFormatUnsignedChar1 = 0x01,
  fp_cudaResViewFormatUnsignedChar2 = 0x02,
  fp_cudaResViewFormatUnsignedChar4 = 0x03,
  fp_cudaResViewFormatSignedChar1 = 0x04,
  fp_cudaResViewFormatSignedChar2 = 0x05,
  fp_cudaResViewFormatSignedChar4 = 0x06,
  fp_cudaResViewFormatUnsignedShort1 = 0x07,
  fp_cudaResViewFormatUnsignedShort2 = 0x08,
  fp_cudaResViewFormatUnsignedShort4 = 0x09,
  fp_cudaResViewFormatSignedShort1 = 0x0a,
  fp_cudaResViewFormatSignedShort2 = 0x0b,
  fp_cudaResViewFormatSignedShort4 = 0x0c,
  fp_cudaResViewFormatUnsignedInt1 = 0x0d,
  fp_cudaResViewFormatUnsignedInt2 = 0x0e,
  fp_cudaResViewFormatUnsignedInt4 = 0x0f,
  fp_cudaResViewFormatSignedInt1 = 0x10,
  fp_cudaResViewFormatSignedInt2 = 0x11,
  fp_cudaResViewFormatSignedInt4 = 0x12,
  fp_cudaResViewFormatHalf1 = 0x13,
  fp_cudaResViewFormatHalf2 = 0x14,
  fp_cudaResViewFormatHalf4 = 0x15,
  fp_cudaResViewFormatFloat1 = 0x16,
  fp_cudaResViewFormatFloat2 = 0x17,
  fp_cudaResViewFormatFloat4 = 0x18,
  fp_cudaResViewFormatUnsignedBlockCompressed1 = 0x19,
  fp_cudaResViewFormatUnsignedBlockCompressed2 = 0x1a,
  fp_cudaResViewFormatUnsignedBlockCompressed3 = 0x1b,
  fp_cudaResViewFormatUnsignedBlockCompressed4 = 0x1c,
  fp_cudaResViewFormatSignedBlockCompressed4 = 0x1d,
  fp_cudaResViewFormatUnsignedBlockCompressed5 = 0x1e,
  fp_cudaResViewFormatSignedBlockCompressed5 = 0x1f,
  fp_cudaResViewFormatUnsignedBlockCompressed6H = 0x20,
  fp_cudaResViewFormatSignedBlockCompressed6H = 0x21,
  fp_cudaResViewFormatUnsignedBlockCompressed7 = 0x22,
} fp_view_format;

#endif
