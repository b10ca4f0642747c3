package fieldpack;

import static fieldpack.C.LIBRARY;

import com.sun.jna.Pointer;

/** A CUDA texture. A fetch stands for {@code fetched * scale + offset}, or ten to that power. */
public final class Texture extends Handle {
  /** What a texture may have besides its format. */
  public enum Option {
    /** The logarithm is stored. */
    LOG,
    /** A mip chain, and so coordinates from 0 to 1. */
    MIPMAPS,
    /** The last axis counts layers. */
    LAYERED,
    /** A fetch gives the nearest texel. */
    NEAREST
  }

  Texture(Pointer pointer) {
    super(pointer, LIBRARY::fp_texture_close);
  }

  private C.TextureInfo info() {
    C.TextureInfo info = new C.TextureInfo();
    call(self -> LIBRARY.fp_texture_get(self, info));
    return info;
  }

  /** The {@code cudaTextureObject_t}, for a kernel. It is valid until this is closed. */
  public long handle() {
    return info().handle;
  }

  /** The texels along x, y and z. */
  public long[] extent() {
    return info().extent;
  }

  /** For each channel. */
  public double[] scale() {
    return info().scale;
  }

  /** For each channel. */
  public double[] offset() {
    return info().offset;
  }

  /** As measured, in the field's units. */
  public double maxError() {
    return info().maxError;
  }

  /** All that {@code fieldpack texture --json} prints. */
  public String describe() {
    return text(LIBRARY::fp_texture_describe);
  }
}
