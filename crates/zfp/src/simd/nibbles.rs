//! Tables that spread bits out, or draw them together, four at a time.
//!
//! Scalar code would use `pdep` and `pext`, which have no vector form. But one byte shuffle looks
//! up a table of 16 entries for every *nibble* (four bits) in a register.

/// A variable-length code of up to 8 bits for each nibble.
pub(crate) struct NibbleCodes {
    pub(super) values: [u8; 16],
    pub(super) lengths: [u8; 16],
}

impl NibbleCodes {
    /// Puts a zero above every one.
    pub(super) const OPEN_GAPS: Self = Self::moving_ones_by(1);
    /// Drops the zero above every one. For a one at the top of a nibble that zero is the next
    /// nibble's first bit, so the code is made a bit shorter, and the next code overlaps the one.
    pub(super) const CLOSE_GAPS: Self = Self::moving_ones_by(-1);

    /// The codes that move each one by `step` places for every one below it.
    const fn moving_ones_by(step: i32) -> Self {
        let mut codes = Self {
            values: [0; 16],
            lengths: [0; 16],
        };
        let mut nibble = 0;
        while nibble < 16 {
            let mut moved = 0;
            let mut bit = 0;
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
