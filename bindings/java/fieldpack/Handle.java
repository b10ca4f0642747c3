package fieldpack;

import com.sun.jna.Pointer;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Consumer;
import java.util.function.Function;

/** Native memory that threads may share, and that is not freed while one of them uses it. */
abstract class Handle implements AutoCloseable {
  private final ReentrantReadWriteLock lock = new ReentrantReadWriteLock();
  private final Consumer<Pointer> free;
  private Pointer pointer;

  Handle(Pointer pointer, Consumer<Pointer> free) {
    this.pointer = pointer;
    this.free = free;
  }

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
