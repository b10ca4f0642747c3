package fieldpack;

/** A failure, with a message that names the file and the cause. */
public sealed class FieldpackException extends RuntimeException permits PackedTree.Incomplete {
  private static final long serialVersionUID = 1;

  /** What went wrong, broadly. The order is that of the statuses in fieldpack.h. */
  public enum Kind {
    USAGE,
    NOT_FOUND,
    EXISTS,
    IO,
    DAMAGED,
    UNSUPPORTED,
    UNKNOWN_NAME,
    OUT_OF_RANGE,
    OUT_OF_MEMORY,
    INTERNAL,
    DEVICE
  }

  private final Kind kind;

  FieldpackException(int status, String message) {
    super(message);
    kind = Kind.values()[status - 1];
  }

  public Kind kind() {
    return kind;
  }
}
