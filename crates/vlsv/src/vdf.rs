//! Velocity distributions, plain or compressed.

mod hermite;
mod mlp;
mod octree;
mod record;

use std::{ops::Range, sync::Arc};

use fieldpack_array::{Array, DataType};
use fieldpack_dataset::{Attributes, Blocks, Population, RefinedMesh, VdfSource, VelocityMesh};
use fieldpack_runtime::{Context, Lazy, Result, bail, ensure};

use crate::{
    Options, Species,
    config::Config,
    footer::{Footer, Table},
};

const DEFAULT_THRESHOLD: f64 = 1e-15;

enum Compression {
    None { ids: Table },
    Zfp { ids: Table },
    Octree,
    Hermite,
    Mlp(mlp::Networks),
}

/// What a compressed record needs to become blocks.
#[derive(Clone, Copy)]
struct Target {
    mesh: VelocityMesh,
    data_type: DataType,
    /// The configured `minValue`.
    threshold: f64,
}

struct Distributions {
    target: Target,
    compression: Compression,
    cells: Table,
    block_counts: Table,
    byte_counts: Option<Table>,
    values: Table,
    index: Lazy<Index>,
}

/// The cells in ascending order, and where each one's record is.
struct Index {
    cells: Vec<u64>,
    records: Vec<Record>,
}

struct Record {
    blocks: Range<usize>,
    bytes: Range<u64>,
    /// For the codecs that keep no list of blocks, how many decoding gave.
    decoded_blocks: Lazy<usize>,
}

pub(crate) fn population(
    footer: &Footer,
    values: &Table,
    parameters: &Attributes,
    config: &Config,
    options: &Options,
    space: &Arc<RefinedMesh>,
) -> Result<Population> {
    let stored_name = values.attribute("name").unwrap_or("avgs");
    let name = if stored_name == "avgs" {
        "proton"
    } else {
        stored_name
    };
    // Before mid-2015 there was one population, and only its values had a name.
    let find = |tag: &str| {
        let nameless = || {
            footer
                .find(tag, None, None)
                .filter(|table| table.attribute("name").is_none())
        };
        footer
            .find(tag, Some(stored_name), None)
            .or_else(nameless)
            .cloned()
    };
    let require = |tag: &str| {
        find(tag).map_or_else(|| footer.require(tag, Some(stored_name), None).cloned(), Ok)
    };
    let mesh = velocity_mesh(footer, stored_name, parameters)?;

    let given = options
        .sparsity
        .iter()
        .rfind(|(own, _)| own.as_deref().is_none_or(|own| own == name))
        .map(|entry| entry.1);
    let threshold = given
        .or(config.number(&format!("{name}_sparse.minValue")))
        .or(config.exists().then_some(DEFAULT_THRESHOLD));
    let method = values
        .attribute("compression")
        .unwrap_or("None")
        .to_uppercase();
    let compression = match &*method {
        "NONE" => Compression::None {
            ids: require("BLOCKIDS")?,
        },
        "ZFP" => Compression::Zfp {
            ids: require("BLOCKIDS")?,
        },
        "OCTREE" => Compression::Octree,
        "HERMITE" => Compression::Hermite,
        "MLP" | "MLP_MULTI" => {
            Compression::Mlp(mlp::Networks::open(&require("MLP_ARCH")?, parameters)?)
        }
        _ => bail!(
            Unsupported,
            "the {name} distributions have the unknown compression {method:?}"
        ),
    };
    let data_type = if method == "NONE" {
        ensure!(
            values.rows == 0 || values.width == mesh.block_size(),
            Damaged,
            "{values} has {} values a block, but its mesh {}",
            values.width,
            mesh.block_size()
        );
        values.data_type()?
    } else {
        let known = threshold.is_some_and(|threshold| threshold > 0.0);
        ensure!(
            known || method == "OCTREE",
            Damaged,
            "the file lacks the sparsity threshold that {method} needs: give it with --sparsity {name}=VALUE"
        );
        match parameters
            .get("VDF_BYTE_SIZE")
            .and_then(serde_json::value::Value::as_u64)
        {
            Some(4) => DataType::F32,
            Some(8) => DataType::F64,
            _ => {
                bail!(
                    Damaged,
                    "the distributions are compressed, but VDF_BYTE_SIZE is not 4 or 8"
                )
            }
        }
    };
    ensure!(data_type.is_float(), Damaged, "{values} holds {data_type}");

    let Species { mass, charge, .. } = Species::of(name, config);
    let known = [("mass", mass), ("charge", charge)].into_iter();
    let mut attrs: Attributes = known
        .filter_map(|(key, value)| Some((key.into(), value?.into())))
        .collect();
    attrs.extend(threshold.map(|threshold| ("sparsity_threshold".into(), threshold.into())));
    attrs.extend((method != "NONE").then(|| ("source_compression".into(), method.clone().into())));
    let source = Distributions {
        target: Target {
            mesh,
            data_type,
            threshold: threshold.unwrap_or(DEFAULT_THRESHOLD),
        },
        cells: require("CELLSWITHBLOCKS")?,
        block_counts: require("BLOCKSPERCELL")?,
        byte_counts: matches!(&*method, "ZFP" | "OCTREE" | "HERMITE")
            .then(|| require("BYTESPERCELL"))
            .transpose()?,
        compression,
        values: values.clone(),
        index: Lazy::default(),
    };
    let cell_count = source.cells.len();
    Ok(Population {
        name: name.into(),
        attrs,
        record: None,
        mesh,
        space: space.clone(),
        data_type,
        cell_count,
        source: Arc::new(source),
    })
}

fn velocity_mesh(footer: &Footer, name: &str, parameters: &Attributes) -> Result<VelocityMesh> {
    let Some(grid) = crate::grid(footer, name)? else {
        let (blocks, extent) = crate::box_in_parameters(parameters, "v", "blocks_ini")?;
        return VelocityMesh::new(blocks, 4, extent).or_damaged("the velocity mesh");
    };
    let [x, y, z, width, height, depth] = footer
        .require("MESH_BBOX", None, Some(name))?
        .exactly()?
        .map(|count| count as usize);
    ensure!(
        [height, depth] == [width; 2],
        Unsupported,
        "the velocity blocks of {name} are not cubes"
    );
    VelocityMesh::new([x, y, z], width, grid.extent())
}

/// Back-to-back ranges of these lengths, if they add up to `total`.
fn ranges(table: &Table, count: usize, total: Option<(&Table, u64)>) -> Result<Vec<Range<u64>>> {
    ensure!(
        table.len() == count,
        Damaged,
        "{table} has {} entries for {count} cells",
        table.len()
    );
    let mut end = 0u64;
    let next = |length| {
        let start = end;
        end = end.saturating_add(length);
        start..end
    };
    let ranges = table.all_integers()?.into_iter().map(next).collect();
    match total {
        Some((other, total)) if total != end => {
            bail!(Damaged, "{table} adds up to {end}, but {other} has {total}")
        }
        _ => Ok(ranges),
    }
}

impl Distributions {
    fn index(&self) -> Result<&Index> {
        let read = || {
            let (cells, values) = (self.cells.all_integers()?, &self.values);
            let listed = self.id_table().map(|ids| (ids, ids.len() as u64));
            let blocks = ranges(&self.block_counts, cells.len(), listed)?;
            if let Compression::None { ids } = &self.compression {
                ensure!(
                    ids.len() == values.rows,
                    Damaged,
                    "{ids} has {} blocks, but {values} has {}",
                    ids.len(),
                    values.rows
                );
            }
            let bytes = self
                .byte_counts
                .as_ref()
                .map(|counts| ranges(counts, cells.len(), Some((values, values.byte_size()))))
                .transpose()?;
            let mut order: Vec<usize> = (0..cells.len()).collect();
            order.sort_unstable_by_key(|&row| cells[row]);
            let record = |&row: &usize| Record {
                blocks: blocks[row].start as usize..blocks[row].end as usize,
                bytes: bytes.as_ref().map_or(0..0, |bytes| bytes[row].clone()),
                decoded_blocks: Lazy::default(),
            };
            let index = Index {
                cells: order.iter().map(|&row| cells[row]).collect(),
                records: order.iter().map(record).collect(),
            };
            ensure!(
                index.cells.is_sorted_by(|a, b| a < b),
                Damaged,
                "{} lists a cell twice",
                self.cells
            );
            Ok(index)
        };
        self.index.get_or_make(|| read().about(self.values.file()))
    }

    fn id_table(&self) -> Option<&Table> {
        match &self.compression {
            Compression::None { ids } | Compression::Zfp { ids } => Some(ids),
            _ => None,
        }
    }

    fn decode(&self, number: usize) -> Result<Blocks> {
        let (index, target) = (self.index()?, self.target);
        let (record, bytes) = (
            &index.records[number],
            self.values
                .read_bytes(index.records[number].bytes.clone())?,
        );
        match &self.compression {
            _ if record.blocks.is_empty() => record::Collector::new(target).finish(),
            Compression::None { .. } => Ok(Blocks {
                ids: self.block_ids(number)?,
                values: self.values.read(record.blocks.clone())?,
            }),
            Compression::Zfp { .. } => {
                let count = record.blocks.len() * target.mesh.block_size();
                let values = record::decode_zfp(&bytes, target.data_type, count, target.threshold)
                    .map_err(|cause| {
                        fieldpack_runtime::error!(
                            Damaged,
                            "{cause}: if the run's minValue was not {:e}, give it with --sparsity",
                            target.threshold
                        )
                    })?;
                Ok(Blocks {
                    ids: self.block_ids(number)?,
                    values,
                })
            }
            Compression::Mlp(networks) => {
                networks.decode(&self.values, index.cells[number], target)
            }
            _ if bytes.is_empty() => record::Collector::new(target).finish(),
            Compression::Octree => octree::Octree::parse(&bytes, target)?.blocks(target),
            Compression::Hermite => hermite::Hermite::parse(&bytes)?.blocks(target),
        }
    }

    fn about<T>(&self, number: usize, outcome: Result<T>) -> Result<T> {
        let (file, cell) = (self.values.file(), self.index()?.cells[number]);
        outcome.about(format_args!("{file}: the distribution of cell {cell}"))
    }
}

impl VdfSource for Distributions {
    fn cells(&self) -> Result<&[u64]> {
        Ok(&self.index()?.cells)
    }

    fn block_count(&self, number: usize) -> Result<usize> {
        let record = &self.index()?.records[number];
        match self.id_table() {
            Some(_) => Ok(record.blocks.len()),
            None => record
                .decoded_blocks
                .get_or_make(|| Ok(self.read(number)?.ids.len()))
                .copied(),
        }
    }

    fn read(&self, number: usize) -> Result<Blocks> {
        self.about(number, self.decode(number))
    }

    fn block_ids(&self, number: usize) -> Result<Vec<u32>> {
        let Some(table) = self.id_table() else {
            return Ok(self.read(number)?.ids);
        };
        let (ids, blocks) = (
            table.integers(self.index()?.records[number].blocks.clone())?,
            self.target.mesh.block_count() as u64,
        );
        ensure!(
            table.width == 1 && ids.iter().all(|&id| id < blocks),
            Damaged,
            "{}: {table} has a block outside the velocity mesh",
            table.file()
        );
        Ok(ids.into_iter().map(|id| id as u32).collect())
    }

    fn coefficients(&self, number: usize) -> Result<Option<Array>> {
        let bytes = self
            .values
            .read_bytes(self.index()?.records[number].bytes.clone())?;
        let array = match self.compression {
            Compression::Octree => octree::Octree::parse(&bytes, self.target)
                .and_then(|tree| Ok(Array::of(&tree.values, &tree.shape)?)),
            Compression::Hermite => hermite::Hermite::parse(&bytes)
                .and_then(|own| Ok(Array::of(&own.coefficients, &[own.order; 3])?)),
            _ => return Ok(None),
        };
        self.about(number, array).map(Some)
    }
}
