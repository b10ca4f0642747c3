package fieldpack;

import static fieldpack.C.LIBRARY;

import java.nio.Buffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.util.Arrays;

/** The raw ZFP codec, for arrays of 1 to 4 dimensions in C order. Streams have a header. */
public final class Zfp {
  /** How much of each block is kept. */
  public enum Mode {
    /** Lossless to the bit. The amount is ignored. */
    REVERSIBLE,
    /** The amount is an absolute tolerance, which ZFP does not check. */
    ACCURACY,
    /** The amount is bits a value. */
    RATE,
    /** The amount is bit planes a block. */
    PRECISION
  }

  private static final int THREADS = 1;

  private Zfp() {}

  public static byte[] compress(float[] values, long[] shape, Mode mode, double amount) {
    return compress(FloatBuffer.wrap(values), C.FLOAT32, shape, mode.ordinal(), amount);
  }

  public static byte[] compress(double[] values, long[] shape, Mode mode, double amount) {
    return compress(DoubleBuffer.wrap(values), C.FLOAT64, shape, mode.ordinal(), amount);
  }

  /** The shape of the array in a stream. */
  public static long[] shape(byte[] stream) {
    C.Array array = new C.Array();
    C.check(LIBRARY.fp_zfp_array(stream, stream.length, array));
    return array.lengths();
  }

  public static float[] decompressFloats(byte[] stream) {
    float[] values = new float[C.length(shape(stream))];
    decompress(stream, C.FLOAT32, FloatBuffer.wrap(values));
    return values;
  }

  public static double[] decompressDoubles(byte[] stream) {
    double[] values = new double[C.length(shape(stream))];
    decompress(stream, C.FLOAT64, DoubleBuffer.wrap(values));
    return values;
  }

  private static byte[] compress(Buffer values, int type, long[] shape, int mode, double amount) {
    C.Array array = C.Array.holding(values.capacity(), type, shape);
    long[] size = new long[1];
    C.check(LIBRARY.fp_zfp_max_size(array, mode, amount, size));
    byte[] stream = new byte[Math.toIntExact(size[0])];
    C.check(LIBRARY.fp_zfp_compress(array, values, mode, amount, THREADS, stream, size));
    return Arrays.copyOf(stream, (int) size[0]);
  }

  private static void decompress(byte[] stream, int type, Buffer values) {
    C.Array array = C.Array.holding(values.capacity(), type, shape(stream));
    C.check(LIBRARY.fp_zfp_decompress(stream, stream.length, THREADS, array, values));
  }
}
