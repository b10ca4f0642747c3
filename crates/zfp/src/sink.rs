//! Where an encoder's bits go.

/// The end of a stream that is being written.
pub(crate) struct Sink<'a> {
    pub bytes: &'a mut [u8],
    /// The bit at which the next block goes.
    pub position: u64,
}

impl Sink<'_> {
    /// Zeroes the bytes up to a multiple of eight, as far as they exist.
    pub(crate) fn pad(&mut self) {
        let used = self.position.div_ceil(8) as usize;
        let padded = (self.position.div_ceil(64) as usize * 8).min(self.bytes.len());
        self.bytes[used..padded].fill(0);
    }
}
