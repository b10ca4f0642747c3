package fieldpack;

/** A box cut into equal cells. The extent is xmin, ymin, zmin, xmax, ymax, zmax. */
public record Grid(long[] shape, double[] extent) {
  public Grid {
    if (shape.length != 3 || extent.length != 6) {
      throw new IllegalArgumentException("a grid has three lengths and six limits");
    }
  }

  static Grid of(C.Box box) {
    return new Grid(box.shape, box.extent);
  }

  C.Box box() {
    C.Box box = new C.Box();
    box.shape = shape;
    box.extent = extent;
    return box;
  }
}
