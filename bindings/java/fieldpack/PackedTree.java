package fieldpack;

import static fieldpack.C.LIBRARY;

/**
 * What became of the files of a tree: how many have a new store, had one that was up to date, are
 * not to be packed, and failed. The report has a line for each file and each warning.
 */
public record PackedTree(long packed, long done, long passedOver, long failed, String report) {
  /**
   * Makes a store in {@code outFolder} for each file in {@code folder} and below it, with any
   * options of {@code fieldpack pack --each}. It goes on after a bad file, and then throws {@link
   * Incomplete}.
   */
  public static PackedTree packEach(String folder, String outFolder, String... options) {
    C.Tree filled = new C.Tree();
    int status = LIBRARY.fp_pack_each(folder, outFolder, options, filled);
    String report = filled.report.getString(0, "UTF-8");
    PackedTree tree =
        new PackedTree(filled.packed, filled.done, filled.passedOver, filled.failed, report);
    if (tree.failed() > 0) {
      throw new Incomplete(status, LIBRARY.fp_last_error(), tree);
    }
    C.check(status);
    return tree;
  }

  /** Some files failed. The kind is that of the first failure. */
  public static final class Incomplete extends FieldpackException {
    private static final long serialVersionUID = 1;
    private final transient PackedTree tree;

    private Incomplete(int status, String message, PackedTree tree) {
      super(status, message);
      this.tree = tree;
    }

    /** What became of all files. */
    public PackedTree tree() {
      return tree;
    }
  }
}
