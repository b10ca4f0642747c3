// `make header` generates this file from crates/texture/src/format.rs.

package fieldpack;

/** CUDA's resource view formats, in a class of the same shape as JCuda's. */
public final class cudaResourceViewFormat {
  public static final int cudaResViewFormatNone = 0x00;
  public static final int cudaResViewFormatUnsignedChar1 = 0x01;
  public static final int cudaResViewFormatUnsignedChar2 = 0x02;
  public static final int cudaResViewFormatUnsignedChar4 = 0x03;
  public static final int cudaResViewFormatSignedChar1 = 0x04;
  public static final int cudaResViewFormatSignedChar2 = 0x05;
  public static final int cudaResViewFormatSignedChar4 = 0x06;
  public static final int cudaResViewFormatUnsignedShort1 = 0x07;
  public static final int cudaResViewFormatUnsignedShort2 = 0x08;
  public static final int cudaResViewFormatUnsignedShort4 = 0x09;
  public static final int cudaResViewFormatSignedShort1 = 0x0a;
  public static final int cudaResViewFormatSignedShort2 = 0x0b;
  public static final int cudaResViewFormatSignedShort4 = 0x0c;
  public static final int cudaResViewFormatUnsignedInt1 = 0x0d;
  public static final int cudaResViewFormatUnsignedInt2 = 0x0e;
  public static final int cudaResViewFormatUnsignedInt4 = 0x0f;
  public static final int cudaResViewFormatSignedInt1 = 0x10;
  public static final int cudaResViewFormatSignedInt2 = 0x11;
  public static final int cudaResViewFormatSignedInt4 = 0x12;
  public static final int cudaResViewFormatHalf1 = 0x13;
  public static final int cudaResViewFormatHalf2 = 0x14;
  public static final int cudaResViewFormatHalf4 = 0x15;
  public static final int cudaResViewFormatFloat1 = 0x16;
  public static final int cudaResViewFormatFloat2 = 0x17;
  public static final int cudaResViewFormatFloat4 = 0x18;
  public static final int cudaResViewFormatUnsignedBlockCompressed1 = 0x19;
  public static final int cudaResViewFormatUnsignedBlockCompressed2 = 0x1a;
  public static final int cudaResViewFormatUnsignedBlockCompressed3 = 0x1b;
  public static final int cudaResViewFormatUnsignedBlockCompressed4 = 0x1c;
  public static final int cudaResViewFormatSignedBlockCompressed4 = 0x1d;
  public static final int cudaResViewFormatUnsignedBlockCompressed5 = 0x1e;
  public static final int cudaResViewFormatSignedBlockCompressed5 = 0x1f;
  public static final int cudaResViewFormatUnsignedBlockCompressed6H = 0x20;
  public static final int cudaResViewFormatSignedBlockCompressed6H = 0x21;
  public static final int cudaResViewFormatUnsignedBlockCompressed7 = 0x22;

  private cudaResourceViewFormat() {}

  /** The name of a constant. */
  public static String stringFor(int format) {
    return switch (format) {
      case cudaResViewFormatNone -> "cudaResViewFormatNone";
      case cudaResViewFormatUnsignedChar1 -> "cudaResViewFormatUnsignedChar1";
      case cudaResViewFormatUnsignedChar2 -> "cudaResViewFormatUnsignedChar2";
      case cudaResViewFormatUnsignedChar4 -> "cudaResViewFormatUnsignedChar4";
      case cudaResViewFormatSignedChar1 -> "cudaResViewFormatSignedChar1";
      case cudaResViewFormatSignedChar2 -> "cudaResViewFormatSignedChar2";
      case cudaResViewFormatSignedChar4 -> "cudaResViewFormatSignedChar4";
      case cudaResViewFormatUnsignedShort1 -> "cudaResViewFormatUnsignedShort1";
      case cudaResViewFormatUnsignedShort2 -> "cudaResViewFormatUnsignedShort2";
      case cudaResViewFormatUnsignedShort4 -> "cudaResViewFormatUnsignedShort4";
      case cudaResViewFormatSignedShort1 -> "cudaResViewFormatSignedShort1";
      case cudaResViewFormatSignedShort2 -> "cudaResViewFormatSignedShort2";
      case cudaResViewFormatSignedShort4 -> "cudaResViewFormatSignedShort4";
      case cudaResViewFormatUnsignedInt1 -> "cudaResViewFormatUnsignedInt1";
      case cudaResViewFormatUnsignedInt2 -> "cudaResViewFormatUnsignedInt2";
      case cudaResViewFormatUnsignedInt4 -> "cudaResViewFormatUnsignedInt4";
      case cudaResViewFormatSignedInt1 -> "cudaResViewFormatSignedInt1";
      case cudaResViewFormatSignedInt2 -> "cudaResViewFormatSignedInt2";
      case cudaResViewFormatSignedInt4 -> "cudaResViewFormatSignedInt4";
      case cudaResViewFormatHalf1 -> "cudaResViewFormatHalf1";
      case cudaResViewFormatHalf2 -> "cudaResViewFormatHalf2";
      case cudaResViewFormatHalf4 -> "cudaResViewFormatHalf4";
      case cudaResViewFormatFloat1 -> "cudaResViewFormatFloat1";
      case cudaResViewFormatFloat2 -> "cudaResViewFormatFloat2";
      case cudaResViewFormatFloat4 -> "cudaResViewFormatFloat4";
      case cudaResViewFormatUnsignedBlockCompressed1 -> "cudaResViewFormatUnsignedBlockCompressed1";
      case cudaResViewFormatUnsignedBlockCompressed2 -> "cudaResViewFormatUnsignedBlockCompressed2";
      case cudaResViewFormatUnsignedBlockCompressed3 -> "cudaResViewFormatUnsignedBlockCompressed3";
      case cudaResViewFormatUnsignedBlockCompressed4 -> "cudaResViewFormatUnsignedBlockCompressed4";
      case cudaResViewFormatSignedBlockCompressed4 -> "cudaResViewFormatSignedBlockCompressed4";
      case cudaResViewFormatUnsignedBlockCompressed5 -> "cudaResViewFormatUnsignedBlockCompressed5";
      case cudaResViewFormatSignedBlockCompressed5 -> "cudaResViewFormatSignedBlockCompressed5";
      case cudaResViewFormatUnsignedBlockCompressed6H -> "cudaResViewFormatUnsignedBlockCompressed6H";
      case cudaResViewFormatSignedBlockCompressed6H -> "cudaResViewFormatSignedBlockCompressed6H";
      case cudaResViewFormatUnsignedBlockCompressed7 -> "cudaResViewFormatUnsignedBlockCompressed7";
      default -> "INVALID cudaResourceViewFormat: " + format;
    };
  }
}
