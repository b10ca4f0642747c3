package fieldpack;

import static fieldpack.C.LIBRARY;

import com.sun.jna.Pointer;
import java.nio.Buffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.util.Arrays;

/** An array that is read only when asked. VLSV data is indexed [x][y][z], then by component. */
public final class Field extends Handle {
  /** How values between samples are found. */
  public enum Method {
    /** At a point, the value of the cell that holds it. On a grid, the mean weighted by overlap. */
    CELLWISE,
    /** Trilinear. */
    LINEAR
  }

  Field(Pointer pointer) {
    super(pointer, LIBRARY::fp_field_close);
  }

  /** The length of each axis. */
  public long[] shape() {
    C.Array array = new C.Array();
    call(self -> LIBRARY.fp_field_array(self, array));
    return array.lengths();
  }

  /** Its units, or an empty text. */
  public String units() {
    return text(LIBRARY::fp_field_units);
  }

  /** The grid that its x, y and z refer to. */
  public Grid grid() {
    C.Box box = new C.Box();
    call(self -> LIBRARY.fp_field_grid(self, box));
    return Grid.of(box);
  }

  /** A refined variable on the grid of another level. */
  public Field atLevel(int level) {
    return new Field(newHandle((self, out) -> LIBRARY.fp_field_at_level(self, level, out)));
  }

  /** The values in their units: with any scale and offset applied, and then NaN for fill values. */
  public Field physical() {
    return new Field(newHandle(LIBRARY::fp_field_physical));
  }

  /** The field on another grid. */
  public Field resampled(Grid target, Method method) {
    C.Box box = target.box();
    int code = method.ordinal();
    return new Field(newHandle((self, out) -> LIBRARY.fp_field_resample(self, box, code, out)));
  }

  /** A texture on the current GPU, in one of the formats of {@link cudaResourceViewFormat}. */
  public Texture texture(int format, Texture.Option... options) {
    // The fields of fp_texture_options, in their order.
    int[] fields = {format, 0, 0, 0, 0, 0};
    for (Texture.Option option : options) {
      fields[1 + option.ordinal()] = 1;
    }
    return new Texture(newHandle((self, out) -> LIBRARY.fp_texture_open(self, fields, null, out)));
  }

  /** The box of {@code shape} values from {@code start}, in C order. */
  public float[] readFloats(long[] start, long[] shape) {
    float[] values = new float[C.length(shape)];
    read(start, shape, C.FLOAT32, FloatBuffer.wrap(values));
    return values;
  }

  /** The box of {@code shape} values from {@code start}, in C order. */
  public double[] readDoubles(long[] start, long[] shape) {
    double[] values = new double[C.length(shape)];
    read(start, shape, C.FLOAT64, DoubleBuffer.wrap(values));
    return values;
  }

  /** All of it, in C order. */
  public float[] readFloats() {
    return readFloats(new long[shape().length], shape());
  }

  /** All of it, in C order. */
  public double[] readDoubles() {
    return readDoubles(new long[shape().length], shape());
  }

  private void read(long[] start, long[] shape, int type, Buffer values) {
    if (start.length != shape.length) {
      throw new IllegalArgumentException("the start and the shape have different ranks");
    }
    C.Array array = C.Array.holding(values.capacity(), type, shape);
    call(self -> LIBRARY.fp_field_read(self, start, array, values));
  }

  /** Fills {@code values} with the patch of {@code shape} at each start in turn, in C order. */
  public void readMany(long[][] starts, long[] shape, float[] values) {
    readMany(starts, shape, C.FLOAT32, FloatBuffer.wrap(values));
  }

  /** Fills {@code values} with the patch of {@code shape} at each start in turn, in C order. */
  public void readMany(long[][] starts, long[] shape, double[] values) {
    readMany(starts, shape, C.FLOAT64, DoubleBuffer.wrap(values));
  }

  private void readMany(long[][] starts, long[] shape, int type, Buffer values) {
    if (Arrays.stream(starts).anyMatch(start -> start.length != shape.length)) {
      throw new IllegalArgumentException("a start and the shape have different ranks");
    }
    long needed = (long) starts.length * C.length(shape);
    if (values.capacity() != needed) {
      throw new IllegalArgumentException(
          "the patches have " + needed + " values, but the array has " + values.capacity());
    }
    long[] flat = Arrays.stream(starts).flatMapToLong(Arrays::stream).toArray();
    C.Array patch = C.Array.holding(C.length(shape), type, shape);
    call(self -> LIBRARY.fp_field_read_many(self, flat, starts.length, patch, values));
  }

  /** The components at a point, for each step in turn. */
  public double[] at(double x, double y, double z, Method method) {
    return at(new double[] {x, y, z}, method);
  }

  /**
   * The components at each of many points, for each step in turn. {@code points} has the x, y and z
   * of one point after another. This is far quicker than a call for each point.
   */
  public double[] at(double[] points, Method method) {
    if (points.length % 3 != 0) {
      throw new IllegalArgumentException(points.length + " numbers are not three for each point");
    }
    int count = points.length / 3;
    long valuesInACell = C.elementCount(shape()) / C.elementCount(grid().shape());
    double[] values = new double[C.length(new long[] {count, valuesInACell})];
    call(self -> LIBRARY.fp_field_at(self, points, count, method.ordinal(), values, values.length));
    return values;
  }
}
