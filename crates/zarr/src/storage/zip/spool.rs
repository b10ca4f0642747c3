//! Holds the bytes of objects that cannot enter a zip file yet, in memory or in one scratch file.

use std::{
    fs::File,
    io::{self, Write},
    ops::Range,
    os::unix::fs::FileExt,
    path::PathBuf,
};

/// So many bytes are kept in memory. That is enough for a small store to need no scratch file.
const MEMORY_SIZE: u64 = 4 << 20;
/// Bytes are copied out of the scratch file in pieces of this size.
const PIECE_SIZE: u64 = 1 << 20;

/// Pieces of objects, one after another. Its room is used again whenever all have been released.
pub(super) struct Spool {
    /// Where the scratch file is made.
    folder: PathBuf,
    /// The first bytes.
    memory: Vec<u8>,
    /// The bytes that do not fit in memory, at their own offsets. It has no name.
    file: Option<File>,
    /// The offset of the next piece.
    end: u64,
    held_bytes: u64,
}

/// Where one object is in a [`Spool`].
#[derive(Default)]
pub(super) struct Spooled {
    pieces: Vec<Range<u64>>,
    pub size: u64,
}

impl Spool {
    pub(super) fn in_folder(folder: PathBuf) -> Self {
        Self {
            folder,
            memory: Vec::new(),
            file: None,
            end: 0,
            held_bytes: 0,
        }
    }

    /// Adds `bytes` at the end of `object`.
    pub(super) fn append(&mut self, object: &mut Spooled, bytes: &[u8]) -> io::Result<()> {
        let room = MEMORY_SIZE.saturating_sub(self.end) as usize;
        let (for_memory, for_file) = bytes.split_at(room.min(bytes.len()));
        if !for_file.is_empty() {
            let offset = self.end + for_memory.len() as u64;
            self.file()?.write_all_at(for_file, offset)?;
        }
        self.memory.extend_from_slice(for_memory);

        let size = bytes.len() as u64;
        let piece = self.end..self.end + size;
        self.end = piece.end;
        self.held_bytes += size;
        object.size += size;
        match object.pieces.last_mut() {
            Some(last) if last.end == piece.start => last.end = piece.end,
            _ => object.pieces.push(piece),
        }
        Ok(())
    }

    pub(super) fn copy(&mut self, object: &Spooled, output: &mut dyn Write) -> io::Result<()> {
        let mut buffer = Vec::new();
        for piece in &object.pieces {
            let file_start = MEMORY_SIZE.clamp(piece.start, piece.end);
            if piece.start < file_start {
                output.write_all(&self.memory[piece.start as usize..file_start as usize])?;
            }
            for start in (file_start..piece.end).step_by(PIECE_SIZE as usize) {
                buffer.resize(PIECE_SIZE.min(piece.end - start) as usize, 0);
                self.file()?.read_exact_at(&mut buffer, start)?;
                output.write_all(&buffer)?;
            }
        }
        Ok(())
    }

    pub(super) fn release(&mut self, object: &Spooled) {
        self.held_bytes -= object.size;
        if self.held_bytes == 0 {
            self.end = 0;
            self.memory.clear();
        }
    }

    fn file(&mut self) -> io::Result<&File> {
        let file = match self.file.take() {
            Some(file) => file,
            None => tempfile::tempfile_in(&self.folder)?,
        };
        Ok(self.file.insert(file))
    }
}
