package fieldpack;

import static fieldpack.C.LIBRARY;

import com.sun.jna.Pointer;
import java.nio.Buffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * A file, a store or a series.
 *
 * <p>Options are those of the command, as in {@code "rel-value=1e-3", "threads=4", "overwrite"}.
 */
public final class Dataset extends Handle {
  private Dataset(Pointer pointer) {
    super(pointer, LIBRARY::fp_close);
  }

  /** Opens a file, a store or its URL. Several, or a folder of VLSV files, make a series. */
  public static Dataset open(String... paths) {
    return open(List.of(paths));
  }

  /** Opens inputs with the command's options for them, such as {@code "sparsity=1e-15"}. */
  public static Dataset open(List<String> paths, String... options) {
    String[] inputs = paths.toArray(String[]::new);
    return new Dataset(C.handle(out -> LIBRARY.fp_open_with(inputs, inputs.length, options, out)));
  }

  /** The names of the stored variables. */
  public List<String> variables() {
    long count = use(LIBRARY::fp_variable_count);
    return LongStream.range(0, count).mapToObj(this::variableName).toList();
  }

  private String variableName(long index) {
    return text(
        (self, buffer, capacity, size) ->
            LIBRARY.fp_variable_name(self, index, buffer, capacity, size));
  }

  /** A parameter or attribute that is a number, such as "time". */
  public double parameter(String name) {
    double[] value = new double[1];
    call(self -> LIBRARY.fp_parameter(self, name, value));
    return value[0];
  }

  /** An attribute as text, such as "config_file". */
  public String attribute(String name) {
    return text(
        (self, buffer, capacity, size) -> LIBRARY.fp_attribute(self, name, buffer, capacity, size));
  }

  /** All that {@code fieldpack info --json} prints. */
  public String describe() {
    return text(LIBRARY::fp_describe);
  }

  /** The grid of "fsgrid", or of level 0 of "SpatialGrid". */
  public Grid grid(String mesh) {
    C.Box box = new C.Box();
    call(self -> LIBRARY.fp_mesh_grid(self, mesh, box));
    return Grid.of(box);
  }

  /** The number of steps: 1 unless it is a series. */
  public long stepCount() {
    return use(LIBRARY::fp_step_count);
  }

  /** One step of a series, without the time axis. */
  public Dataset step(long index) {
    return new Dataset(newHandle((self, out) -> LIBRARY.fp_step(self, index, out)));
  }

  /** A variable. A refined one is on its finest permitted grid. */
  public Field field(String name) {
    return new Field(newHandle((self, out) -> LIBRARY.fp_field_open(self, name, out)));
  }

  /** The cell with a distribution that is nearest to a point. */
  public long nearestVdfCell(String population, double x, double y, double z) {
    double[] point = {x, y, z};
    long[] cell = new long[1];
    call(self -> LIBRARY.fp_vdf_nearest_cell(self, population, point, cell));
    return cell[0];
  }

  /** The distribution of a cell, indexed [vx][vy][vz]. */
  public Field vdf(String population, long cell) {
    Pointer vdf = newHandle((self, out) -> LIBRARY.fp_vdf_open(self, population, cell, out));
    try {
      return new Field(C.handle(out -> LIBRARY.fp_vdf_field(vdf, null, 0, out)));
    } finally {
      LIBRARY.fp_vdf_close(vdf);
    }
  }

  /** Stores it as Zarr, with any options of {@code fieldpack pack}. */
  public void pack(String store, String... options) {
    call(self -> LIBRARY.fp_pack_with(self, store, options));
  }

  /** Stores it as Zarr. The bound is such as "lossless", "abs:1e-3" or "rel-value:1e-3". */
  public void pack(String store, String bound, boolean overwrite) {
    call(self -> LIBRARY.fp_pack(self, store, bound, overwrite ? 1 : 0));
  }

  /**
   * Checks every byte of a store that was packed from this, that nothing is missing, and that every
   * value is within its bound. The options are those of {@code fieldpack verify}.
   */
  public void verify(String store, String... options) {
    call(self -> LIBRARY.fp_verify_with(store, self, options));
  }

  /**
   * Writes this as the kind of file that {@code output} ends in. The options are those of {@code
   * fieldpack unpack}.
   */
  public void unpack(String output, String... options) {
    call(self -> LIBRARY.fp_unpack(self, output, options));
  }

  /** As {@link #verify}, and gives the errors of each of {@code variables}. */
  public List<ErrorStats> errorStats(String store, List<String> variables, String... options) {
    String[] names = variables.toArray(String[]::new);
    double[] stats = new double[names.length * ErrorStats.FIGURES];
    call(self -> LIBRARY.fp_verify_stats(store, self, options, names, stats));
    return IntStream.range(0, names.length).mapToObj(index -> ErrorStats.at(stats, index)).toList();
  }

  /** Stores an array in C order as Zarr, under the name "data". */
  public static void pack(float[] values, long[] shape, String store, String... options) {
    C.Array array = C.Array.holding(values.length, C.FLOAT32, shape);
    C.check(LIBRARY.fp_pack_array_with(array, FloatBuffer.wrap(values), store, options));
  }

  /** Stores an array in C order as Zarr, under the name "data". */
  public static void pack(double[] values, long[] shape, String store, String... options) {
    C.Array array = C.Array.holding(values.length, C.FLOAT64, shape);
    C.check(LIBRARY.fp_pack_array_with(array, DoubleBuffer.wrap(values), store, options));
  }

  /** Stores an array in C order as Zarr, under the name "data". */
  public static void pack(
      float[] values, long[] shape, String store, String bound, boolean overwrite) {
    packBuffer(FloatBuffer.wrap(values), C.FLOAT32, shape, store, bound, overwrite);
  }

  /** Stores an array in C order as Zarr, under the name "data". */
  public static void pack(
      double[] values, long[] shape, String store, String bound, boolean overwrite) {
    packBuffer(DoubleBuffer.wrap(values), C.FLOAT64, shape, store, bound, overwrite);
  }

  private static void packBuffer(
      Buffer values, int type, long[] shape, String store, String bound, boolean overwrite) {
    C.Array array = C.Array.holding(values.capacity(), type, shape);
    C.check(LIBRARY.fp_pack_array(array, values, store, bound, overwrite ? 1 : 0));
  }
}
