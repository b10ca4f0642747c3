//! The file in which one process leaves one block of a variable.
//!
//! A grid of *tiles* lies over the whole variable. They are its chunks, once those are known. A
//! *piece* is the part of the block in one tile. It is an encoded chunk if it fills its tile, and
//! otherwise bare values in C order. The file has the pieces, then a [`Footer`] as JSON, and then
//! the length of that in eight bytes.

use std::{
    fs::File,
    io::{self, BufWriter, Write},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use fieldpack_array::{Array, Region};
use fieldpack_bound::Fidelity;
use fieldpack_dataset::Field;
use fieldpack_runtime::{Context, InputFile, Result, bail, ensure, folder_of, parallel};
use fieldpack_zarr::Findings;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use twox_hash::XxHash3_128;

use crate::pack::ChunkPlan;

/// Until a variable has chunks, a tile has up to so many values.
const TILE_VALUES: usize = 1 << 15;
/// Small pieces are gathered up to this size, and larger ones are written without a copy.
const BUFFER_BYTES: usize = 32 << 10;

/// A block that has been put.
pub(super) struct Block {
    pub path: PathBuf,
    /// Where it is in its variable.
    pub region: Region,
    pub footer: Footer,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Footer {
    start: Vec<usize>,
    shape: Vec<usize>,
    pub tile: Vec<usize>,
    /// In the C order of their tiles.
    pieces: Vec<Piece>,
    /// What its values are held to, if it had a plan.
    pub fidelity: Option<Fidelity>,
    /// What encoding showed, if any piece is encoded.
    pub findings: Option<Findings>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Piece {
    offset: u64,
    length: usize,
    /// A file system that many hosts share can lose a write without a word.
    hash: u128,
    pub is_encoded: bool,
}

/// Writes the file of `block`, which is `region` of a variable of this `shape`.
pub(super) fn write(
    path: &Path,
    block: &Field,
    region: &Region,
    shape: &[usize],
    plan: Option<&ChunkPlan>,
) -> Result<()> {
    let tile = match plan {
        Some(plan) => plan.layout.chunk_shape().to_vec(),
        None => default_tile(shape),
    };
    let mut file = NewBlock::begin(path, region, &tile)?;
    let mut encoded = None;
    if let Some(plan) = plan {
        let fidelity = plan.fidelity_for(block)?;
        encoded = whole_tiles_in(region, &tile, shape);
        if let Some(encoded) = &encoded {
            let values = part_of(block, &encoded.relative_to(region))?;
            let keep = |chunk: Region, bytes: &[u8]| {
                file.add(&chunk.moved_by(&encoded.start), bytes, true)
            };
            let findings =
                plan.layout
                    .prepare_chunks(&values, &fidelity, &plan.write_options()?, keep)?;
            file.footer.findings = Some(findings);
        }
        file.footer.fidelity = Some(fidelity);
    }

    let is_bare = |piece: &Region| {
        encoded
            .as_ref()
            .is_none_or(|encoded| piece.intersect(encoded).is_empty())
    };
    parallel::pipeline(
        region.tiles(&tile).filter(is_bare),
        |piece| Ok((block.read(&piece.relative_to(region))?, piece)),
        |(values, piece): (Array, Region)| file.add(&piece, values.bytes(), false),
    )?;
    file.finish()
}

/// As near to a cube as `shape` allows, with sides that are powers of two as most chunks' are.
fn default_tile(shape: &[usize]) -> Vec<usize> {
    let mut tile: Vec<usize> = shape
        .iter()
        .map(|length| length.next_power_of_two())
        .collect();
    while Region::whole(&tile).intersect(&Region::whole(shape)).len() > TILE_VALUES {
        if let Some(longest) = tile.iter_mut().rev().max() {
            *longest /= 2;
        }
    }
    tile
}

/// The box of all tiles that `region` fills, as far as they are within `shape`.
fn whole_tiles_in(region: &Region, tile: &[usize], shape: &[usize]) -> Option<Region> {
    let mut whole = region.clone();
    for (axis, range) in region.ranges().enumerate() {
        let start = range.start.next_multiple_of(tile[axis]);
        let mut end = range.end;
        if end < shape[axis] {
            end -= end % tile[axis];
        }
        if start >= end {
            return None;
        }
        whole = whole.with_range(axis, start..end);
    }
    Some(whole)
}

/// A box of `field`, as a field.
pub(super) fn part_of(field: &Field, region: &Region) -> Result<Field> {
    let mut part = field.clone();
    for (axis, range) in region.ranges().enumerate() {
        if range.len() < field.shape()[axis] {
            part = part.along(axis, range)?;
        }
    }
    Ok(part)
}

/// A block's file that is being written.
struct NewBlock<'a> {
    path: &'a Path,
    file: BufWriter<NamedTempFile>,
    length: u64,
    tiles: Region,
    footer: Footer,
}

impl<'a> NewBlock<'a> {
    fn begin(path: &'a Path, region: &Region, tile: &[usize]) -> Result<Self> {
        let file = NamedTempFile::new_in(folder_of(path)).about(path.display())?;
        let tiles = region.cells(tile);
        Ok(Self {
            path,
            file: BufWriter::with_capacity(BUFFER_BYTES, file),
            length: 0,
            footer: Footer {
                start: region.start.clone(),
                shape: region.shape.clone(),
                tile: tile.to_vec(),
                pieces: vec![Piece::default(); tiles.len()],
                fidelity: None,
                findings: None,
            },
            tiles,
        })
    }

    /// Adds the piece that is `region` of the variable.
    fn add(&mut self, region: &Region, bytes: &[u8], is_encoded: bool) -> Result<()> {
        let position = position_among(&self.tiles, region, &self.footer.tile);
        self.footer.pieces[position] = Piece {
            offset: self.length,
            length: bytes.len(),
            hash: XxHash3_128::oneshot(bytes),
            is_encoded,
        };
        self.length += bytes.len() as u64;
        self.file.write_all(bytes).about(self.path.display())
    }

    fn finish(self) -> Result<()> {
        let path = self.path;
        match self.write_footer_and_name() {
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {
                bail!(
                    Usage,
                    "a block that begins there has been put in this step already"
                )
            }
            outcome => outcome.about(path.display()),
        }
    }

    fn write_footer_and_name(mut self) -> io::Result<()> {
        let footer = serde_json::to_vec(&self.footer)?;
        self.file.write_all(&footer)?;
        self.file.write_all(&(footer.len() as u64).to_le_bytes())?;
        let file = self.file.into_inner()?;
        file.persist_noclobber(self.path)?;
        Ok(())
    }
}

/// The position among `tiles` of the one that `piece` is in.
fn position_among(tiles: &Region, piece: &Region, tile: &[usize]) -> usize {
    tiles.position_of(&piece.cells(tile).start)
}

impl Block {
    pub(super) fn open(path: PathBuf) -> Result<Self> {
        const LENGTH_BYTES: u64 = 8;
        let file = InputFile::open(&path)?;
        let footer_end = file.size().saturating_sub(LENGTH_BYTES);
        let mut length = [0; LENGTH_BYTES as usize];
        file.read_at(footer_end, &mut length)?;
        let length = u64::from_le_bytes(length).min(footer_end);
        let text = file.read_vec(footer_end - length, length)?;
        let footer: Footer = serde_json::from_slice(&text).or_damaged(path.display())?;
        let region = Region {
            start: footer.start.clone(),
            shape: footer.shape.clone(),
        };
        Ok(Self {
            path,
            region,
            footer,
        })
    }

    /// The piece that has the first value of `region`.
    pub(super) fn piece_at(&self, region: &Region) -> Piece {
        let tile = &self.footer.tile;
        self.footer.pieces[position_among(&self.region.cells(tile), region, tile)]
    }

    /// Files are opened for each read, since a step may have more than a process can keep open.
    pub(super) fn file(&self) -> Result<File> {
        File::open(&self.path).about(self.path.display())
    }

    /// `file` is the block's own.
    pub(super) fn read(&self, file: &File, piece: Piece) -> Result<Vec<u8>> {
        let mut bytes = vec![0; piece.length];
        self.read_into(file, piece, &mut bytes)?;
        Ok(bytes)
    }

    /// As [`Block::read`], into `bytes` of the piece's length.
    pub(super) fn read_into(&self, file: &File, piece: Piece, bytes: &mut [u8]) -> Result<()> {
        file.read_exact_at(bytes, piece.offset)
            .about(self.path.display())?;
        ensure!(
            XxHash3_128::oneshot(bytes) == piece.hash,
            Damaged,
            "{}: it is not as it was written",
            self.path.display()
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tile_at_the_edge_is_whole_without_its_padding() {
        let whole = |range| {
            whole_tiles_in(&[range].into_iter().collect(), &[8], &[30]).map(|tiles| tiles.range(0))
        };
        assert_eq!(whole(3..30), Some(8..30));
        assert_eq!(whole(0..29), Some(0..24));
        assert_eq!(whole(3..15), None);
    }

    #[test]
    fn a_default_tile_is_cut_along_its_long_axes() {
        assert_eq!(default_tile(&[1, 100, 200, 300]), [1, 32, 32, 32]);
        assert_eq!(default_tile(&[1, 3, 1 << 20]), [1, 4, 8192]);
    }
}
