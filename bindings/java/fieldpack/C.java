package fieldpack;

import com.sun.jna.Library;
import com.sun.jna.Native;
import com.sun.jna.Pointer;
import com.sun.jna.Structure;
import java.nio.Buffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Map;
import java.util.function.ToIntFunction;

/** fieldpack.h. A {@code size_t} is a {@code long}, since fieldpack is built for 64 bits. */
interface C extends Library {
  C LIBRARY = Native.load("fieldpack", C.class, Map.of(Library.OPTION_STRING_ENCODING, "UTF-8"));

  int FLOAT32 = 10;
  int FLOAT64 = 11;

  @Structure.FieldOrder({"type", "order", "rank", "shape"})
  class Array extends Structure {
    public int type;
    public int order;
    public long rank;
    public long[] shape = new long[32];

    /** C reads as many values as the shape says, so they are counted here. */
    static Array holding(int count, int type, long[] shape) {
      if (count != length(shape)) {
        throw new IllegalArgumentException(
            count + " values do not have the shape " + Arrays.toString(shape));
      }
      Array array = new Array();
      array.type = type;
      array.rank = shape.length;
      array.shape = Arrays.copyOf(shape, array.shape.length);
      return array;
    }

    long[] lengths() {
      return Arrays.copyOf(shape, (int) rank);
    }
  }

  @Structure.FieldOrder({"shape", "extent"})
  class Box extends Structure {
    public long[] shape = new long[3];
    public double[] extent = new double[6];
  }

  @Structure.FieldOrder({"packed", "done", "passedOver", "failed", "report"})
  class Tree extends Structure {
    public long packed;
    public long done;
    public long passedOver;
    public long failed;
    public Pointer report;
  }

  @Structure.FieldOrder({"handle", "extent", "scale", "offset", "maxError", "psnr", "missing"})
  class TextureInfo extends Structure {
    public long handle;
    public long[] extent = new long[3];
    public double[] scale = new double[4];
    public double[] offset = new double[4];
    public double maxError;
    public double psnr;
    public long missing;
  }

  /** A call that fills a buffer with text, and says what size that needs. */
  interface Text {
    int get(byte[] buffer, long capacity, long[] size);
  }

  /** The number of elements in an array of this shape. */
  static long elementCount(long[] shape) {
    return Arrays.stream(shape).reduce(1, Math::multiplyExact);
  }

  /** As {@link #elementCount}, for a Java array. */
  static int length(long[] shape) {
    return Math.toIntExact(elementCount(shape));
  }

  /** Throws unless the status is {@code FP_OK}. */
  static void check(int status) {
    if (status != 0) {
      throw new FieldpackException(status, LIBRARY.fp_last_error());
    }
  }

  /** The handle that a call gives through its last argument. */
  static Pointer handle(ToIntFunction<Pointer[]> open) {
    Pointer[] handle = new Pointer[1];
    check(open.applyAsInt(handle));
    return handle[0];
  }

  /** Asks a call for the size of its text, and then for the text. */
  static String text(Text call) {
    long[] size = new long[1];
    check(call.get(null, 0, size));
    byte[] bytes = new byte[(int) size[0]];
    check(call.get(bytes, bytes.length, size));
    return new String(bytes, 0, bytes.length - 1, StandardCharsets.UTF_8);
  }

  String fp_last_error();

  // JNA ends each array of strings with a null, as the lists of options must be.
  int fp_open_with(String[] paths, long count, String[] options, Pointer[] dataset);

  void fp_close(Pointer dataset);

  long fp_step_count(Pointer dataset);

  int fp_step(Pointer dataset, long index, Pointer[] step);

  long fp_variable_count(Pointer dataset);

  int fp_variable_name(Pointer dataset, long index, byte[] name, long capacity, long[] size);

  int fp_parameter(Pointer dataset, String name, double[] value);

  int fp_attribute(Pointer dataset, String name, byte[] value, long capacity, long[] size);

  int fp_describe(Pointer dataset, byte[] json, long capacity, long[] size);

  int fp_mesh_grid(Pointer dataset, String mesh, Box grid);

  int fp_vdf_nearest_cell(Pointer dataset, String population, double[] point, long[] id);

  int fp_vdf_open(Pointer dataset, String population, long cell, Pointer[] vdf);

  void fp_vdf_close(Pointer vdf);

  int fp_vdf_field(Pointer vdf, Box target, int method, Pointer[] field);

  int fp_field_open(Pointer dataset, String name, Pointer[] field);

  void fp_field_close(Pointer field);

  int fp_field_array(Pointer field, Array array);

  int fp_field_units(Pointer field, byte[] units, long capacity, long[] size);

  int fp_field_grid(Pointer field, Box grid);

  int fp_field_at_level(Pointer field, long level, Pointer[] result);

  int fp_field_physical(Pointer field, Pointer[] result);

  int fp_field_resample(Pointer field, Box target, int method, Pointer[] result);

  int fp_field_read(Pointer field, long[] start, Array array, Buffer values);

  int fp_field_read_many(Pointer field, long[] starts, long count, Array patch, Buffer values);

  int fp_field_at(
      Pointer field, double[] points, long count, int method, double[] values, long capacity);

  int fp_texture_open(Pointer field, int[] options, Pointer stream, Pointer[] texture);

  void fp_texture_close(Pointer texture);

  int fp_texture_get(Pointer texture, TextureInfo info);

  int fp_texture_describe(Pointer texture, byte[] json, long capacity, long[] size);

  int fp_pack(Pointer dataset, String store, String bound, int overwrite);

  int fp_pack_array(Array array, Buffer values, String store, String bound, int overwrite);

  int fp_pack_with(Pointer dataset, String store, String[] options);

  int fp_pack_array_with(Array array, Buffer values, String store, String[] options);

  int fp_pack_each(String folder, String outFolder, String[] options, Tree tree);

  int fp_unpack(Pointer dataset, String output, String[] options);

  int fp_verify_with(String store, Pointer source, String[] options);

  /** An {@code fp_error_stats} is {@link ErrorStats#FIGURES} doubles. */
  int fp_verify_stats(
      String store, Pointer source, String[] options, String[] variables, double[] stats);

  int fp_zfp_max_size(Array array, int mode, double amount, long[] size);

  int fp_zfp_compress(
      Array array, Buffer values, int mode, double amount, long threads, byte[] out, long[] size);

  int fp_zfp_array(byte[] input, long size, Array array);

  int fp_zfp_decompress(byte[] input, long size, long threads, Array array, Buffer values);
}
