//! A new file, as the `zip` crate writes it.

use std::{
    fs::File,
    io::{self, BufWriter, Seek, SeekFrom, Write},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use fieldpack_runtime::start_writeback;

use super::archive::sought_position;

/// It knows its position without asking the system, and sends its bytes on to the disk as it goes.
pub(super) struct Sink {
    file: BufWriter<File>,
    position: u64,
    size: u64,
    /// A zip writer that is dropped completes its file, and prints a message if it cannot, as on a
    /// full disk. So once this is set, as by any failure, all that it writes is thrown away.
    is_abandoned: Arc<AtomicBool>,
}

impl Sink {
    /// `file` must be empty.
    pub(super) fn new(file: File, is_abandoned: Arc<AtomicBool>) -> Self {
        Self {
            file: BufWriter::new(file),
            position: 0,
            size: 0,
            is_abandoned,
        }
    }

    pub(super) fn size(&self) -> u64 {
        self.size
    }

    fn abandon(&self) {
        self.is_abandoned.store(true, Relaxed);
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let start = self.position;
        let end = start + bytes.len() as u64;
        if !self.is_abandoned.load(Relaxed) {
            self.file.write_all(bytes).inspect_err(|_| self.abandon())?;
            start_writeback(self.file.get_ref(), start, Some(end));
        }
        self.position = end;
        self.size = self.size.max(end);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        // A file that lacks some bytes must never pass for a whole one.
        if self.is_abandoned.load(Relaxed) {
            return Err(io::Error::other("an earlier write has failed"));
        }
        self.file.flush()
    }
}

impl Seek for Sink {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        let position = sought_position(target, self.position, self.size)?;
        if position != self.position && !self.is_abandoned.load(Relaxed) {
            self.file
                .seek(SeekFrom::Start(position))
                .inspect_err(|_| self.abandon())?;
        }
        self.position = position;
        Ok(position)
    }
}
