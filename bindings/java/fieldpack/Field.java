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

  public long[] shape() {
    return use(own -> C.filled(new C.Array(), out -> LIBRARY.fp_field_array(own, out)).lengths());
  }

  /** Its units, or an empty text. */
  public String units() {
    return use(own -> C.text((b, n, size) -> LIBRARY.fp_field_units(own, b, n, size)));
  }

  /** The grid that its x, y and z refer to. */
  public Grid grid() {
    return use(own -> Grid.from(out -> LIBRARY.fp_field_grid(own, out)));
  }

  /** A refined variable on the grid of another level. */
  public Field atLevel(int level) {
    return use(own -> new Field(C.handle(out -> LIBRARY.fp_field_at_level(own, level, out))));
  }

  /** The field on another grid. */
  public Field resampled(Grid target, Method method) {
    C.Box box = target.box();
    return use(
        own -> new Field(C.handle(out -> LIBRARY.fp_field_resample(own, box, method.ordinal(), out))));
  }

  /** A texture on the current GPU, in one of the formats of {@link cudaResourceViewFormat}. */
  public Texture texture(int format, Texture.Option... options) {
    // The fields of fp_texture_options, in their order.
    int[] fields = {format, 0, 0, 0, 0, 0};
    Arrays.stream(options).forEach(option -> fields[1 + option.ordinal()] = 1);
    return use(own -> new Texture(C.handle(out -> LIBRARY.fp_texture_open(own, fields, null, out))));
  }

  /** The box of {@code shape} values from {@code start}, in C order. */
  public float[] readFloats(long[] start, long[] shape) {
    return read(start, shape, C.FLOAT32, FloatBuffer.allocate(C.length(shape))).array();
  }

  /** The box of {@code shape} values from {@code start}, in C order. */
  public double[] readDoubles(long[] start, long[] shape) {
    return read(start, shape, C.FLOAT64, DoubleBuffer.allocate(C.length(shape))).array();
  }

  /** All of it, in C order. */
  public float[] readFloats() {
    return readFloats(new long[shape().length], shape());
  }

  /** All of it, in C order. */
  public double[] readDoubles() {
    return readDoubles(new long[shape().length], shape());
  }

  private <B extends Buffer> B read(long[] start, long[] shape, int type, B values) {
    if (start.length != shape.length) {
      throw new IllegalArgumentException("the start and the shape have different ranks");
    }
    C.Array array = C.Array.holding(values.capacity(), type, shape);
    return use(own -> C.filled(values, out -> LIBRARY.fp_field_read(own, start, array, out)));
  }

  /** The components at a point, for each step in turn. */
  public double[] at(double x, double y, double z, Method method) {
    double[] point = {x, y, z};
    long cells = Arrays.stream(grid().shape()).reduce(1, Math::multiplyExact);
    double[] values = new double[(int) (Arrays.stream(shape()).reduce(1, Math::multiplyExact) / cells)];
    C.check(use(own -> LIBRARY.fp_field_at(own, point, 1, method.ordinal(), values, values.length)));
    return values;
  }
}
