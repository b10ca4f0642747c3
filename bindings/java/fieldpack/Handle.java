package fieldpack;

import com.sun.jna.Pointer;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.ToIntBiFunction;
import java.util.function.ToIntFunction;

/** Native memory that threads may share, and that is not freed while one of them uses it. */
abstract class Handle implements AutoCloseable {
  private final ReentrantReadWriteLock lock = new ReentrantReadWriteLock();
  private final Consumer<Pointer> free;
  private Pointer pointer;

  Handle(Pointer pointer, Consumer<Pointer> free) {
    this.pointer = pointer;
    this.free = free;
  }

  /** Makes a call that returns a status, and throws if it failed. */
  final void call(ToIntFunction<Pointer> function) {
    C.check(use(function::applyAsInt));
  }

  /** Makes a call that gives a new handle through its last argument. */
  final Pointer newHandle(ToIntBiFunction<Pointer, Pointer[]> open) {
    return use(self -> C.handle(out -> open.applyAsInt(self, out)));
  }

  /** A call that fills a buffer with text about a handle, and says what size that needs. */
  interface TextCall {
    int get(Pointer handle, byte[] buffer, long capacity, long[] size);
  }

  final String text(TextCall call) {
    return use(self -> C.text((buffer, capacity, size) -> call.get(self, buffer, capacity, size)));
  }

  /** Gives the pointer to {@code call}, and keeps it open meanwhile. */
  final <T> T use(Function<Pointer, T> call) {
    lock.readLock().lock();
    try {
      if (pointer == null) {
        throw new IllegalStateException("it has been closed");
      }
      return call.apply(pointer);
    } finally {
      lock.readLock().unlock();
    }
  }

  /** Frees it. What was made from it stays open. */
  @Override
  public final void close() {
    lock.writeLock().lock();
    try {
      free.accept(pointer);
      pointer = null;
    } finally {
      lock.writeLock().unlock();
    }
  }
}
