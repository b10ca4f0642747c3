//! MLP: a small neural network for each group of cells.
//!
//! A group's record has the network's weights, a list of velocities, and a *block map* that gives
//! the first of each block's rows in that list. The network has one output y for each cell of the
//! group. That cell's distribution is f = s·10^(y·max), where s is the sparsity threshold and max
//! is stored for the cell. Values below s are 0.

mod network;

use std::{collections::HashMap, ops::Range};

use fieldpack_array::DataType;
use fieldpack_dataset::{Attributes, Blocks, Point};
use fieldpack_runtime::{Lazy, Result, bail, ensure, error};

use self::network::{Architecture, Network};
use super::{
    blocks::{Collector, Target},
    record::RecordReader,
};
use crate::table::Table;

/// The first number of each record.
const MAGIC: u64 = 42;
const HEADER_BYTES: u64 = 48;
const CELL_ID_BYTES: u64 = 8;
const MAX_LAYER_WIDTH: u64 = 1 << 16;

/// Decodes the distributions of one population.
pub(super) struct Decoder {
    architecture: Architecture,
    locations: Lazy<HashMap<u64, Location>>,
}

/// Where a cell's distribution is.
struct Location {
    /// The bytes of its group's record.
    record: Range<u64>,
    /// Its index in the group, and so among the network's outputs.
    output: usize,
}

impl Decoder {
    /// `hidden_widths` is the table `MLP_ARCH`.
    pub(super) fn open(hidden_widths: &Table, parameters: &Attributes) -> Result<Self> {
        let Some(order) = parameters
            .get("FOURIER_ORDER")
            .and_then(serde_json::Value::as_u64)
        else {
            bail!(
                Damaged,
                "the distributions are MLP, but there is no FOURIER_ORDER"
            );
        };
        let widths = hidden_widths.read_all_integers()?;
        let is_allowed = |width: &u64| (1..=MAX_LAYER_WIDTH).contains(width);
        ensure!(
            is_allowed(&order) && widths.iter().all(is_allowed),
            Unsupported,
            "an MLP layer is outside the limits of 1 to {MAX_LAYER_WIDTH}"
        );
        let architecture = Architecture {
            fourier_order: order as usize,
            hidden_widths: widths.into_iter().map(|width| width as usize).collect(),
        };
        Ok(Self {
            architecture,
            locations: Lazy::default(),
        })
    }

    /// Evaluates the distribution of `cell`. `records` is the population's `BLOCKVARIABLE`.
    pub(super) fn decode(&self, records: &Table, cell: u64, target: Target) -> Result<Blocks> {
        let Target {
            mesh,
            data_type,
            threshold,
        } = target;
        let locations = self
            .locations
            .get_or_make(|| locate_cells(records, data_type))?;
        let location = locations
            .get(&cell)
            .ok_or_else(|| error!(Damaged, "no MLP record has it"))?;
        let bytes = records.read_bytes(location.record.clone())?;
        let record = Record::parse(&bytes, data_type)?;
        let max = record.output_ranges[location.output].max;
        let output_count = record.output_ranges.len();
        let mut network =
            Network::new(&self.architecture, output_count, &record.weights, data_type)?;

        let mut collector = Collector::sparse(target);
        for entry in record.block_map(mesh.block_size())? {
            let velocities = record.velocities_of(entry, mesh.block_size())?;
            let values = velocities.iter().map(|velocity| {
                let exponent = network.evaluate(velocity, location.output) * max;
                if exponent >= 0.0 {
                    threshold * 10f64.powf(exponent)
                } else {
                    0.0
                }
            });
            collector.offer(entry.id, values);
        }
        collector.finish()
    }
}

/// Follows the chain of records, each of which states its own length, and reads their cell IDs.
fn locate_cells(records: &Table, data_type: DataType) -> Result<HashMap<u64, Location>> {
    let mut locations = HashMap::new();
    let mut start = 0;
    while start < records.byte_size() {
        let ids_start = start + HEADER_BYTES;
        let header_bytes = records.read_bytes(start..ids_start)?;
        let header = Header::parse(&mut RecordReader::new(&header_bytes), data_type)?;
        let end = start.saturating_add(header.record_bytes);
        ensure!(
            end <= records.byte_size(),
            Damaged,
            "an MLP record is longer than {records}"
        );

        let ids_end = ids_start + CELL_ID_BYTES * header.cell_count as u64;
        let id_bytes = records.read_bytes(ids_start..ids_end)?;
        let ids: Vec<u64> = RecordReader::new(&id_bytes).values(header.cell_count)?;
        for (output, id) in ids.into_iter().enumerate() {
            locations.insert(
                id,
                Location {
                    record: start..end,
                    output,
                },
            );
        }
        start = end;
    }
    Ok(locations)
}

struct Header {
    /// The length of the record with this header. It has room for the cells' IDs.
    record_bytes: u64,
    /// The number of velocities.
    row_count: usize,
    cell_count: usize,
    weight_count: usize,
}

impl Header {
    fn parse(reader: &mut RecordReader, data_type: DataType) -> Result<Self> {
        let [magic, record_bytes, rows, cells, weights, value_size] = reader.value::<[u64; 6]>()?;
        let room_for_ids = record_bytes.saturating_sub(HEADER_BYTES) / CELL_ID_BYTES;
        ensure!(
            magic == MAGIC && room_for_ids >= cells.max(1) && value_size == data_type.size() as u64,
            Damaged,
            "an MLP record has a wrong header"
        );
        Ok(Self {
            record_bytes,
            row_count: rows as usize,
            cell_count: cells as usize,
            weight_count: weights as usize,
        })
    }
}

/// The range of log₁₀(f/s) in one cell, as a record has it.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct OutputRange {
    min: f64,
    max: f64,
}

/// An entry of the block map, as a record has it.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct MapEntry {
    id: u32,
    padding: u32,
    first_row: u64,
}

/// The record of one group.
struct Record<'a> {
    /// One for each cell.
    output_ranges: Vec<OutputRange>,
    /// Three for each row: a velocity, scaled to lie from −1 to 1.
    coordinates: Vec<f64>,
    weights: Vec<f64>,
    map_bytes: &'a [u8],
}

impl<'a> Record<'a> {
    fn parse(bytes: &'a [u8], data_type: DataType) -> Result<Self> {
        let mut reader = RecordReader::new(bytes);
        let header = Header::parse(&mut reader, data_type)?;
        let _cell_ids = reader.values::<u64>(header.cell_count)?;
        let output_ranges = reader.values(header.cell_count)?;
        // These two are not needed, since the block map places the values.
        let _bulk_velocities = read_floats(&mut reader, data_type, 3 * header.cell_count)?;
        let _limits = read_floats(&mut reader, data_type, 6)?;
        let coordinates = read_floats(&mut reader, data_type, header.row_count.saturating_mul(3))?;
        let weights = read_floats(&mut reader, data_type, header.weight_count)?;
        Ok(Self {
            output_ranges,
            coordinates,
            weights,
            map_bytes: reader.rest(),
        })
    }

    fn velocities(&self) -> &[Point] {
        bytemuck::cast_slice(&self.coordinates)
    }

    fn block_map(&self, block_size: usize) -> Result<impl Iterator<Item = MapEntry>> {
        let (entries, []) = self.map_bytes.as_chunks::<{ size_of::<MapEntry>() }>() else {
            bail!(Damaged, "its block map is cut short")
        };
        ensure!(
            entries.len() * block_size <= self.velocities().len(),
            Damaged,
            "its block map has more values than it has rows"
        );
        Ok(entries
            .iter()
            .map(|entry| bytemuck::pod_read_unaligned(entry)))
    }

    /// The velocities of one block's cells, with vx fastest.
    fn velocities_of(&self, block: MapEntry, block_size: usize) -> Result<&[Point]> {
        let first = block.first_row as usize;
        let velocities = self
            .velocities()
            .get(first..first.saturating_add(block_size));
        velocities.ok_or_else(|| error!(Damaged, "its block map points past its rows"))
    }
}

/// Reads numbers of the population's type.
fn read_floats(reader: &mut RecordReader, data_type: DataType, count: usize) -> Result<Vec<f64>> {
    if data_type == DataType::F32 {
        Ok(reader
            .values::<f32>(count)?
            .into_iter()
            .map(f64::from)
            .collect())
    } else {
        reader.values(count)
    }
}
