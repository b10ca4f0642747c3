package fieldpack;

import static fieldpack.C.LIBRARY;

import com.sun.jna.Pointer;
import java.nio.Buffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.util.List;
import java.util.stream.LongStream;

/** A file, a store or a series. */
public final class Dataset extends Handle {
  private Dataset(Pointer pointer) {
    super(pointer, LIBRARY::fp_close);
  }

  /** Opens a file, a store or its URL. Several, or a folder of VLSV files, make a series. */
  public static Dataset open(String... paths) {
    return new Dataset(C.handle(out -> LIBRARY.fp_open_series(paths, paths.length, out)));
  }

  /** The names of the stored variables. */
  public List<String> variables() {
    return use(
        own ->
            LongStream.range(0, LIBRARY.fp_variable_count(own))
                .mapToObj(at -> C.text((b, n, size) -> LIBRARY.fp_variable_name(own, at, b, n, size)))
                .toList());
  }

  /** A parameter or attribute that is a number, such as "time". */
  public double parameter(String name) {
    return use(own -> C.filled(new double[1], out -> LIBRARY.fp_parameter(own, name, out))[0]);
  }

  /** An attribute as text, such as "config_file". */
  public String attribute(String name) {
    return use(own -> C.text((b, n, size) -> LIBRARY.fp_attribute(own, name, b, n, size)));
  }

  /** All that {@code fieldpack info --json} prints. */
  public String describe() {
    return use(own -> C.text((b, n, size) -> LIBRARY.fp_describe(own, b, n, size)));
  }

  /** The grid of "fsgrid", or of level 0 of "SpatialGrid". */
  public Grid grid(String mesh) {
    return use(own -> Grid.from(out -> LIBRARY.fp_mesh_grid(own, mesh, out)));
  }

  /** The number of steps: 1 unless it is a series. */
  public long stepCount() {
    return use(LIBRARY::fp_step_count);
  }

  /** One step of a series, without the time axis. */
  public Dataset step(long index) {
    return use(own -> new Dataset(C.handle(out -> LIBRARY.fp_step(own, index, out))));
  }

  /** A variable. A refined one is on its finest permitted grid. */
  public Field field(String name) {
    return use(own -> new Field(C.handle(out -> LIBRARY.fp_field_open(own, name, out))));
  }

  /** The cell with a distribution that is nearest to a point. */
  public long nearestVdfCell(String population, double x, double y, double z) {
    double[] point = {x, y, z};
    return use(
        own -> C.filled(new long[1], id -> LIBRARY.fp_vdf_nearest_cell(own, population, point, id))[0]);
  }

  /** The distribution of a cell, indexed [vx][vy][vz]. */
  public Field vdf(String population, long cell) {
    Pointer vdf = use(own -> C.handle(out -> LIBRARY.fp_vdf_open(own, population, cell, out)));
    try {
      return new Field(C.handle(out -> LIBRARY.fp_vdf_field(vdf, null, 0, out)));
    } finally {
      LIBRARY.fp_vdf_close(vdf);
    }
  }

  /** Stores it as Zarr. The bound is such as "lossless", "abs:1e-3" or "rel-value:1e-3". */
  public void pack(String store, String bound, boolean overwrite) {
    C.check(use(own -> LIBRARY.fp_pack(own, store, bound, overwrite ? 1 : 0)));
  }

  /** Checks every chunk of a store that was packed from this, and every value against its bound. */
  public void verify(String store) {
    C.check(use(own -> LIBRARY.fp_verify(store, own)));
  }

  /** Stores an array in C order as Zarr, under the name "data". */
  public static void pack(float[] values, long[] shape, String store, String bound, boolean overwrite) {
    pack(FloatBuffer.wrap(values), C.FLOAT32, shape, store, bound, overwrite);
  }

  /** Stores an array in C order as Zarr, under the name "data". */
  public static void pack(double[] values, long[] shape, String store, String bound, boolean overwrite) {
    pack(DoubleBuffer.wrap(values), C.FLOAT64, shape, store, bound, overwrite);
  }

  private static void pack(
      Buffer values, int type, long[] shape, String store, String bound, boolean overwrite) {
    C.Array array = C.Array.holding(values.capacity(), type, shape);
    C.check(LIBRARY.fp_pack_array(array, values, store, bound, overwrite ? 1 : 0));
  }
}
