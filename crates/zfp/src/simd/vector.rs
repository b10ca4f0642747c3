//! What a kernel may ask of an instruction set.

use std::ops::{Add, BitAnd, BitOr, BitXor, Not, Shl, Shr, Sub};

use bytemuck::Pod;

/// The most blocks that any instruction set handles at once.
pub(crate) const MAX_LANES: usize = 16;

/// An instruction set. Its two vector types have equally many lanes: a *group* of blocks.
pub(crate) trait Simd: 'static {
    type U32: Vector<Word = u32>;
    type U64: Vector<Word = u64>;

    const LANES: usize = Self::U32::LANES;

    /// Calls `kernel`, compiled for this instruction set. The closure, and all that it calls
    /// with vectors, must be `#[inline(always)]`, or each operation becomes a function call.
    fn vectorize<R>(kernel: impl FnOnce() -> R) -> R;

    /// Hints that the cache line of `address` is about to be used.
    #[inline(always)]
    fn prefetch<T>(_address: *const T) {}

    /// Joins the low and high halves of each lane.
    #[inline(always)]
    fn join(low: Self::U32, high: Self::U32) -> Self::U64 {
        bytemuck::cast(low.zip(high))
    }

    /// The low and high halves of each lane.
    #[inline(always)]
    fn split(wide: Self::U64) -> [Self::U32; 2] {
        let [a, b]: [Self::U32; 2] = bytemuck::cast(wide);
        a.unzip(b)
    }
}

/// The type of a lane: `u32` or `u64`.
pub(crate) trait Word: Pod + Send + Sync + From<u32> + Into<u64> {
    type Vector<S: Simd>: Vector<Word = Self>;

    const BITS: u32 = 8 * size_of::<Self>() as u32;

    /// The 32 most significant bits of each lane, then the rest (zero for `u32`).
    fn halves<S: Simd>(vector: Self::Vector<S>) -> [S::U32; 2];
    fn from_halves<S: Simd>(halves: [S::U32; 2]) -> Self::Vector<S>;
    /// The 32 least significant bits of each lane.
    fn narrow<S: Simd>(vector: Self::Vector<S>) -> S::U32;
    fn widen<S: Simd>(vector: S::U32) -> Self::Vector<S>;
}

impl Word for u32 {
    type Vector<S: Simd> = S::U32;

    #[inline(always)]
    fn halves<S: Simd>(vector: S::U32) -> [S::U32; 2] {
        [vector, S::U32::zero()]
    }
    #[inline(always)]
    fn from_halves<S: Simd>([top, _]: [S::U32; 2]) -> S::U32 {
        top
    }
    #[inline(always)]
    fn narrow<S: Simd>(vector: S::U32) -> S::U32 {
        vector
    }
    #[inline(always)]
    fn widen<S: Simd>(vector: S::U32) -> S::U32 {
        vector
    }
}

impl Word for u64 {
    type Vector<S: Simd> = S::U64;

    #[inline(always)]
    fn halves<S: Simd>(vector: S::U64) -> [S::U32; 2] {
        let [low, high] = S::split(vector);
        [high, low]
    }
    #[inline(always)]
    fn from_halves<S: Simd>([high, low]: [S::U32; 2]) -> S::U64 {
        S::join(low, high)
    }
    #[inline(always)]
    fn narrow<S: Simd>(vector: S::U64) -> S::U32 {
        S::split(vector)[0]
    }
    #[inline(always)]
    fn widen<S: Simd>(vector: S::U32) -> S::U64 {
        S::join(vector, S::U32::zero())
    }
}

/// Moves values below 2^32 to lanes of another width.
#[inline(always)]
pub(crate) fn resize<S: Simd, From: Word, To: Word>(vector: From::Vector<S>) -> To::Vector<S> {
    bytemuck::try_cast(vector).unwrap_or(To::widen::<S>(From::narrow::<S>(vector)))
}

/// One truth value for each lane.
pub(crate) trait Mask:
    Copy + BitAnd<Output = Self> + BitOr<Output = Self> + Not<Output = Self>
{
    fn any(self) -> bool;
}

/// One word for each lane.
///
/// Arithmetic wraps. A shift by the lane's width or more gives zero, and so does a shift by a
/// negative count: kernels rely on both in place of comparisons.
pub(crate) trait Vector:
    Pod
    + Add<Output = Self>
    + Sub<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<Output = Self>
    + Shr<Output = Self>
{
    type Word: Word;
    type Mask: Mask;

    const BITS: u32 = <Self::Word as Word>::BITS;
    const LANES: usize = size_of::<Self>() / size_of::<Self::Word>();

    /// The low bits of `value` in every lane.
    fn splat(value: u64) -> Self;
    /// A left shift of all lanes by one count, below the lane's width.
    fn shl_by(self, count: u32) -> Self;
    /// A logical right shift of all lanes by one count, below the lane's width.
    fn shr_by(self, count: u32) -> Self;
    /// An arithmetic right shift by one.
    fn halve(self) -> Self;
    fn count_ones(self) -> Self;
    fn leading_zeros(self) -> Self;

    /// The signed minimum, for values that fit in an `i32`.
    fn min(self, other: Self) -> Self;
    /// The signed maximum, for values that fit in an `i32`.
    fn max(self, other: Self) -> Self;
    /// An unsigned maximum that is exact in its top 32 bits, and zero only if both values are.
    fn rough_max(self, other: Self) -> Self;

    /// Signed comparison.
    fn lt(self, other: Self) -> Self::Mask;
    fn eq(self, other: Self) -> Self::Mask;
    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self;
    /// Bit `i` is lane `i` of the mask.
    fn mask_bits(mask: Self::Mask) -> u32;

    /// The product of lanes read as floats.
    fn float_mul(self, other: Self) -> Self;
    /// The difference of lanes read as floats.
    fn float_sub(self, other: Self) -> Self;
    /// Floats to integers, towards zero. Lanes out of range get any value.
    fn float_to_int(self) -> Self;
    /// Signed integers to the nearest floats.
    fn int_to_float(self) -> Self;

    /// The lanes of both vectors alternately.
    fn zip(self, other: Self) -> [Self; 2];
    /// The even lanes of both vectors, then the odd ones.
    fn unzip(self, other: Self) -> [Self; 2];

    /// Two little-endian words from each lane's own offset into `bytes`, which must have at
    /// least 16. An offset past the end reads other bytes of the slice.
    fn gather_pair(bytes: &[u8], offsets: Self) -> [Self; 2];

    /// Replaces each nibble in the low half of a lane by its code, and joins the codes.
    fn translate_nibbles(self, codes: &NibbleCodes) -> Self;

    #[inline(always)]
    fn zero() -> Self {
        Self::splat(0)
    }

    #[inline(always)]
    fn ones() -> Self {
        Self::splat(u64::MAX)
    }

    /// A count or position in every lane.
    #[inline(always)]
    fn of(count: u32) -> Self {
        Self::splat(count.into())
    }

    #[inline(always)]
    fn and_not(self, other: Self) -> Self {
        self & (other ^ Self::ones())
    }

    /// Takes each bit from `yes` where `mask` has a one, and else from `no`.
    #[inline(always)]
    fn select_bits(mask: Self, yes: Self, no: Self) -> Self {
        no ^ ((yes ^ no) & mask)
    }

    /// Zeroes the lanes that `mask` leaves out.
    #[inline(always)]
    fn only(self, mask: Self::Mask) -> Self {
        Self::select(mask, self, Self::zero())
    }

    #[inline(always)]
    fn nonzero(self) -> Self::Mask {
        !self.eq(Self::zero())
    }

    /// The lowest `count` bits of each lane. A count outside `0..BITS` keeps them all.
    #[inline(always)]
    fn low_bits(self, count: Self) -> Self {
        self.and_not(Self::ones() << count)
    }

    /// A mask of the zeros below each lane's lowest one.
    #[inline(always)]
    fn trailing_mask(self) -> Self {
        (self + Self::ones()).and_not(self)
    }

    /// The low word of `high:low >> count`, for a count below the lane's width.
    #[inline(always)]
    fn funnel_shr(low: Self, high: Self, count: Self) -> Self {
        (low >> count) | (high << (Self::of(Self::BITS) - count))
    }

    /// The high word of `high:low << count`, for a count below the lane's width.
    #[inline(always)]
    fn funnel_shl(low: Self, high: Self, count: Self) -> Self {
        (high << count) | (low >> (Self::of(Self::BITS) - count))
    }

    /// Exchanges the upper `width` bits of every `2 * width` in `self` with the lower ones in
    /// `other`: one step of a bit-matrix transpose.
    #[inline(always)]
    fn swap_bits(self, other: Self, width: u32) -> [Self; 2] {
        let lower = Self::splat(u64::MAX / ((1 << width) + 1));
        let changed = (self.shr_by(width) ^ other) & lower;
        [self ^ changed.shl_by(width), other ^ changed]
    }

    /// Deals consecutive words out to four vectors, as cards to four players.
    #[inline(always)]
    fn deal([a, b, c, d]: [Self; 4]) -> [Self; 4] {
        let ([even0, odd0], [even1, odd1]) = (a.unzip(b), c.unzip(d));
        let ([x, z], [y, w]) = (even0.unzip(even1), odd0.unzip(odd1));
        [x, y, z, w]
    }

    /// The inverse of [`Vector::deal`].
    #[inline(always)]
    fn collect([x, y, z, w]: [Self; 4]) -> [Self; 4] {
        let ([even0, even1], [odd0, odd1]) = (x.zip(z), y.zip(w));
        let ([a, b], [c, d]) = (even0.zip(odd0), even1.zip(odd1));
        [a, b, c, d]
    }

    #[inline(always)]
    fn lanes(&self) -> &[Self::Word] {
        bytemuck::cast_slice(std::slice::from_ref(self))
    }

    #[inline(always)]
    fn lanes_mut(&mut self) -> &mut [Self::Word] {
        bytemuck::cast_slice_mut(std::slice::from_mut(self))
    }

    /// The largest lane, for values that fit in a `u32`.
    #[inline(always)]
    fn highest(self) -> u32 {
        self.lanes()
            .iter()
            .fold(0, |highest, &lane| highest.max(lane.into() as u32))
    }

    /// The smallest of the lanes in `mask`, for values below 2^31.
    #[inline(always)]
    fn lowest(self, mask: Self::Mask) -> u32 {
        let ceiling = i32::MAX as u32;
        ceiling - (Self::of(ceiling) - self).only(mask).highest()
    }

    /// Moves each one-bit in the low half of a lane up by the number of ones below it, which
    /// leaves a gap above every one.
    #[inline(always)]
    fn open_gaps(self) -> Self {
        self.translate_nibbles(&const { NibbleCodes::shift_by_rank(1) })
    }

    /// The inverse of [`Vector::open_gaps`], for the lowest `bits` bits. No two ones may touch.
    #[inline(always)]
    fn close_gaps(self, bits: u32) -> Self {
        let codes = &const { NibbleCodes::shift_by_rank(-1) };
        let half = Self::BITS / 2;
        let low = self.translate_nibbles(codes);
        if bits <= half {
            return low;
        }
        low | (self.shr_by(half).translate_nibbles(codes) << (Self::of(half) - low.count_ones()))
    }
}

/// A variable-length code of up to 8 bits for each nibble.
pub(crate) struct NibbleCodes {
    pub(super) values: [u8; 16],
    pub(super) lengths: [u8; 16],
}

impl NibbleCodes {
    /// Moves each one by `step` places for every one below it.
    const fn shift_by_rank(step: i32) -> Self {
        let mut codes = Self {
            values: [0; 16],
            lengths: [0; 16],
        };
        let mut nibble = 0;
        while nibble < 16 {
            let (mut bit, mut moved) = (0, 0);
            while bit < 4 {
                if (nibble >> bit) & 1 == 1 {
                    codes.values[nibble] |= 1 << (bit + moved);
                    moved += step;
                }
                bit += 1;
            }
            codes.lengths[nibble] = (4 + moved) as u8;
            nibble += 1;
        }
        codes
    }
}

/// Implements binary operators for a type, each from an expression in its two operands.
macro_rules! operators {
    ($generics:tt $type:ty, |$a:ident, $b:ident| { $($name:ident::$method:ident => $body:expr),+ $(,)? }) => {
        $(operators!(@one $generics $type, $a, $b, $name, $method, $body);)+
    };
    (@one [$($generics:tt)*] $type:ty, $a:ident, $b:ident, $name:ident, $method:ident, $body:expr) => {
        impl<$($generics)*> std::ops::$name for $type {
            type Output = Self;

            #[inline(always)]
            fn $method(self, $b: Self) -> Self {
                let $a = self;
                $body
            }
        }
    };
}
pub(super) use operators;
