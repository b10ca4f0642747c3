// Times one task through the Java package. programs.py describes its arguments.

import fieldpack.Dataset;
import fieldpack.Field;
import fieldpack.Zfp;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.nio.LongBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.function.DoubleSupplier;

public final class Timed {
  static ByteBuffer load(String path) {
    try {
      return ByteBuffer.wrap(Files.readAllBytes(Path.of(path))).order(ByteOrder.LITTLE_ENDIAN);
    } catch (IOException failure) {
      throw new IllegalStateException(failure);
    }
  }

  static double readBoxes(Field field) {
    LongBuffer numbers = load("boxes.raw").asLongBuffer();
    int count = (int) numbers.get();
    int rank = (int) numbers.get();
    long[] shape = new long[rank];
    numbers.get(shape);
    long[][] starts = new long[count][rank];
    for (long[] start : starts) {
      numbers.get(start);
    }

    float[] values;
    if (count == 1) {
      values = field.readFloats(starts[0], shape);
    } else {
      values = new float[(int) Arrays.stream(shape).reduce(count, Math::multiplyExact)];
      field.readMany(starts, shape, values);
    }
    return values[values.length - 1];
  }

  static double probe(Field field) {
    DoubleBuffer numbers = load("points.raw").asDoubleBuffer();
    double[] points = new double[numbers.remaining()];
    numbers.get(points);
    double[] values = field.at(points, Field.Method.LINEAR);
    return values[values.length - 1];
  }

  /** A task that begins by opening its input. */
  static double onInput(String task, String[] arguments) {
    try (Dataset input = Dataset.open(arguments[0])) {
      switch (task) {
        case "open" -> input.variables();
        case "pack" -> input.pack(arguments[1], arguments[2]);
        case "unpack" -> input.unpack(arguments[1], arguments[2]);
        case "verify" -> input.verify(arguments[1]);
        default -> {
          try (Field field = input.field(arguments[1])) {
            return task.equals("read") ? readBoxes(field) : probe(field);
          }
        }
      }
      return 0;
    }
  }

  static DoubleSupplier roundTrip(String[] arguments) {
    try (Dataset input = Dataset.open(arguments[0]);
        Field field = input.field(arguments[1])) {
      float[] values = field.readFloats();
      long[] shape = field.shape();
      double tolerance = Double.parseDouble(arguments[2]);
      return () -> {
        byte[] stream = Zfp.compress(values, shape, Zfp.Mode.ACCURACY, tolerance);
        return Zfp.decompressFloats(stream)[values.length - 1];
      };
    }
  }

  public static void main(String[] words) throws IOException, InterruptedException {
    int rounds = Integer.parseInt(words[0]);
    String task = words[1];
    String[] arguments = Arrays.copyOfRange(words, 2, words.length);
    DoubleSupplier work =
        task.equals("zfp") ? roundTrip(arguments) : () -> onInput(task, arguments);

    double best = Double.POSITIVE_INFINITY;
    double last = 0;
    for (int round = 0; round < rounds; round++) {
      new ProcessBuilder("sh", "-c", "rm -rf out/*").start().waitFor();
      long start = System.nanoTime();
      last = work.getAsDouble();
      best = Math.min(best, 1e-9 * (System.nanoTime() - start));
    }
    System.out.println(best + " " + last);
  }
}
