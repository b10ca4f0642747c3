//! All blocks of one variable in one step, as one field.

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use fieldpack_array::{DataType, Layout, Region, View, ViewMut};
use fieldpack_dataset::{Field, Source, Tiling};
use fieldpack_runtime::{Result, bail, ensure, parallel};
use fieldpack_zarr::{ArrayLayout, Findings, PreparedChunks};

use super::{
    block::{Block, part_of},
    definition::Variable,
};
use crate::pack::{ChunkPlan, PreparedField};

/// Blocks that cover their variable exactly once.
pub(super) struct Blocks {
    data_type: DataType,
    shape: Vec<usize>,
    list: Vec<Block>,
    /// The shape of the tiles by which blocks are found.
    tile: Vec<usize>,
    /// The blocks that reach into each tile, by its index.
    in_tiles: HashMap<Vec<usize>, Vec<usize>>,
}

impl Blocks {
    /// Refuses blocks that overlap, or that leave a gap.
    pub(super) fn open(variable: &Variable, paths: Vec<PathBuf>) -> Result<Self> {
        let blocks = parallel::map(paths.into_iter(), Block::open)?;
        let Some(first) = blocks.first() else {
            bail!(Usage, "no block of it was put in this step");
        };
        let tile = first.footer.tile.clone();
        let mut in_tiles = HashMap::<_, Vec<usize>>::new();
        for (index, block) in blocks.iter().enumerate() {
            for place in block.region.cells(&tile).indices() {
                in_tiles.entry(place).or_default().push(index);
            }
        }
        let opened = Self {
            data_type: variable.data_type,
            shape: variable.shape_in_step(),
            list: blocks,
            tile,
            in_tiles,
        };
        for tile in Region::whole(&opened.shape).tiles(&opened.tile) {
            opened.check_tile(&tile, variable)?;
        }
        Ok(opened)
    }

    fn check_tile(&self, tile: &Region, variable: &Variable) -> Result<()> {
        let regions: Vec<&Region> = self
            .touching(tile)
            .into_iter()
            .map(|block| &self.list[block].region)
            .collect();
        for (index, region) in regions.iter().enumerate() {
            if let Some(other) = regions[..index].iter().find(|other| overlap(region, other)) {
                bail!(
                    Usage,
                    "the blocks {} and {} overlap, counted from 0: ghost cells must be left out",
                    variable.describe_box(other),
                    variable.describe_box(region)
                );
            }
        }
        let covered: usize = regions
            .iter()
            .map(|region| region.intersect(tile).len())
            .sum();
        if covered == tile.len() {
            return Ok(());
        }
        let mut values = tile.tiles(&vec![1; tile.shape.len()]);
        let gap = values.find(|value| !regions.iter().any(|region| overlap(region, value)));
        let index = gap.map(|value| value.start[variable.time_axes()..].to_vec());
        bail!(
            Usage,
            "no block was put that has the index {:?}, counted from 0",
            index.unwrap_or_default()
        )
    }

    /// The indices of the blocks that have any of `region`.
    fn touching(&self, region: &Region) -> Vec<usize> {
        let mut found = Vec::new();
        for place in region.cells(&self.tile).indices() {
            found.extend(self.in_tiles.get(&place).into_iter().flatten());
        }
        found.sort_unstable();
        found.dedup();
        found.retain(|&block: &usize| overlap(&self.list[block].region, region));
        found
    }

    /// The variable, of which only what is not encoded can be read.
    pub(super) fn field(self: &Arc<Self>) -> Field {
        let source = BareValues {
            blocks: self.clone(),
        };
        Field::new("", self.data_type, &self.shape, source)
    }

    /// The chunks that are encoded, if there are any. `field` is the whole variable.
    pub(super) fn prepared(
        self: &Arc<Self>,
        field: &Field,
        plan: ChunkPlan,
    ) -> Result<Option<PreparedField>> {
        if self
            .list
            .iter()
            .all(|block| block.footer.findings.is_none())
        {
            return Ok(None);
        }
        let mut findings = Findings::default();
        let mut largest_absolute = None;
        // A chunk across several blocks must not erase the values of any.
        let mut tightest = plan.fidelity.clone();
        for block in &self.list {
            let fidelity = match &block.footer.fidelity {
                Some(fidelity) => fidelity.clone(),
                // Its process was ahead, and put it before there was a plan.
                None => plan.fidelity_for(&part_of(field, &block.region)?)?,
            };
            let absolute = fidelity.largest_absolute();
            if let Some(of_block) = &block.footer.findings {
                findings.merge(of_block);
                largest_absolute = [largest_absolute, absolute]
                    .into_iter()
                    .flatten()
                    .reduce(f64::max);
            }
            if fidelity.is_tightened && absolute < tightest.largest_absolute() {
                tightest = fidelity;
            }
        }
        let chunks = Chunks {
            blocks: self.clone(),
            layout: plan.layout,
        };
        Ok(Some(PreparedField {
            chunks: Arc::new(chunks),
            findings,
            largest_absolute,
            fidelity: tightest,
        }))
    }
}

/// It allocates nothing, unlike an intersection.
fn overlap(region: &Region, other: &Region) -> bool {
    let mut ranges = region.ranges().zip(other.ranges());
    ranges.all(|(range, other)| range.start < other.end && other.start < range.end)
}

/// The values that are not encoded.
struct BareValues {
    blocks: Arc<Blocks>,
}

impl Source for BareValues {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let c_order: Vec<usize> = (0..region.shape.len()).collect();
        let mut buffer = Vec::new();
        for index in self.blocks.touching(region) {
            let block = &self.blocks.list[index];
            let tile = &block.footer.tile;
            let file = block.file()?;
            for place in block.region.intersect(region).cells(tile).indices() {
                let held = Region::cell(&place, tile).intersect(&block.region);
                let piece = block.piece_at(&held);
                ensure!(
                    !piece.is_encoded,
                    Damaged,
                    "its blocks were encoded for a store that has changed since"
                );
                let wanted = held.intersect(region);
                let mut place = output.region(&wanted.relative_to(region));
                if wanted == held
                    && let Some(bytes) = place.dense_bytes(&c_order)
                {
                    block.read_into(&file, piece, bytes)?;
                    continue;
                }
                let layout = Layout::c_order(self.blocks.data_type, &held.shape);
                buffer.resize(layout.byte_size(), 0);
                block.read_into(&file, piece, &mut buffer)?;
                place.copy_from(&View::new(&buffer, layout).region(&wanted.relative_to(&held)));
            }
        }
        Ok(())
    }

    fn tiling(&self) -> Option<Tiling> {
        Some(Tiling {
            granule: self.blocks.tile.clone(),
            axes: (0..self.blocks.shape.len()).collect(),
        })
    }
}

struct Chunks {
    blocks: Arc<Blocks>,
    layout: ArrayLayout,
}

impl PreparedChunks for Chunks {
    fn layout(&self) -> &ArrayLayout {
        &self.layout
    }

    fn chunk(&self, region: &Region) -> Result<Option<Vec<u8>>> {
        let [index] = self.blocks.touching(region)[..] else {
            return Ok(None);
        };
        let block = &self.blocks.list[index];
        let piece = block.piece_at(region);
        if !piece.is_encoded {
            return Ok(None);
        }
        block.read(&block.file()?, piece).map(Some)
    }
}
