//! From a stream's format, known at run time, to the kernel that was compiled for it.

/// Calls `$kernel::<S, W, C, SIZE>` with the widths and the block size that suit a format.
///
/// Planes of 4 or 16 bits are coded in 32-bit lanes, of which a register has twice as many.
macro_rules! call_for_format {
    ($format:expr, $kernel:ident::<$simd:ty>($job:expr)) => {
        match ($format.word_bits, $format.rank) {
            (32, 1) => $kernel::<$simd, u32, u32, 4>($job),
            (32, 2) => $kernel::<$simd, u32, u32, 16>($job),
            (32, 3) => $kernel::<$simd, u32, u64, 64>($job),
            (32, _) => $kernel::<$simd, u32, u64, 256>($job),
            (_, 1) => $kernel::<$simd, u64, u32, 4>($job),
            (_, 2) => $kernel::<$simd, u64, u32, 16>($job),
            (_, 3) => $kernel::<$simd, u64, u64, 64>($job),
            (_, _) => $kernel::<$simd, u64, u64, 256>($job),
        }
    };
}
pub(super) use call_for_format;
