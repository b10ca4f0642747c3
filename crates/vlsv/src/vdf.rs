//! Velocity distributions (VDFs), plain or compressed.
//!
//! A population has a distribution in some cells of space. Each distribution is a sparse set of
//! cubic *blocks* of velocity cells. `CELLSWITHBLOCKS` and `BLOCKSPERCELL` list the cells, and
//! `BLOCKVARIABLE` has the values. If those are compressed, it has a *record* of bytes for each
//! cell, or with MLP for each group of cells.
//!
//! Vlasiator drops the blocks whose values are all below a *sparsity threshold*, its `minValue`.
//! The codecs depend on that number, and only the run's configuration has it.
//!
//! This file finds a population's tables, and `distributions` reads them.

mod blocks;
mod distributions;
mod hermite;
mod index;
mod mlp;
mod octree;
mod record;
#[cfg(test)]
mod tests;
mod zfp;

use std::sync::Arc;

use fieldpack_array::DataType;
use fieldpack_dataset::{Attributes, Population, RefinedMesh, VelocityMesh};
use fieldpack_runtime::{Context, Result, bail, ensure};

use self::{
    blocks::Target,
    distributions::{Compression, Distributions},
    index::CellTables,
};
use crate::{
    config::Config,
    footer::{Footer, missing_table},
    geometry::{BlockLayout, ParameterBox},
    notes::{self, Notes},
    options::Options,
    species::Species,
    table::Table,
};

/// The attribute of a population that has its sparsity threshold.
const THRESHOLD: &str = "sparsity_threshold";
/// Vlasiator's default `minValue`, in s³/m⁶.
const DEFAULT_THRESHOLD: f64 = 1e-15;

/// The name of the only population, protons, up to release 3.
pub(crate) const OLD_PROTON_NAME: &str = "avgs";
/// The width of a block in files that give the velocity mesh in parameters.
const OLD_BLOCK_WIDTH: usize = 4;

/// Opens the populations of one file.
pub(crate) struct PopulationReader<'a> {
    pub footer: &'a Footer,
    pub parameters: &'a Attributes,
    pub config: &'a Config,
    pub notes: &'a Notes,
    pub options: &'a Options,
    /// The mesh that the cell IDs refer to.
    pub space: &'a Arc<RefinedMesh>,
}

impl PopulationReader<'_> {
    /// Opens the population whose `BLOCKVARIABLE` is `values`. No distribution is read.
    pub(crate) fn open(&self, values: &Table) -> Result<Population> {
        let stored_name = stored_name(values);
        let name = population_name(values);
        let mesh = self.velocity_mesh(stored_name)?;
        let threshold = self.threshold(name);
        let compression = self.compression(values)?;
        let data_type = self.data_type(values, &compression, mesh, threshold)?;
        let cell_tables = self.cell_tables(stored_name, &compression)?;

        let mut attrs = self.physical_attributes(name, threshold);
        if let Some(noted) = self.notes.populations.get(name) {
            for (key, value) in noted {
                attrs.entry(key).or_insert(value.clone());
            }
        }
        if !matches!(compression, Compression::None { .. }) {
            attrs.insert("source_compression".into(), compression_name(values).into());
        }
        let target = Target {
            mesh,
            data_type,
            threshold: threshold.unwrap_or(DEFAULT_THRESHOLD),
        };
        Ok(Population {
            name: name.into(),
            attrs,
            record: notes::record_of(values).about(values)?,
            mesh,
            space: self.space.clone(),
            data_type,
            cell_count: cell_tables.ids.len(),
            source: Arc::new(Distributions::new(
                target,
                compression,
                cell_tables,
                values.clone(),
            )),
        })
    }

    /// One of a population's tables.
    fn require(&self, tag: &str, stored_name: &str) -> Result<Table> {
        if let Some(table) = self.footer.named(tag, stored_name) {
            return Ok(table.clone());
        }
        // Before mid-2015 there was one population, and only its values had a name.
        match self.footer.first(tag) {
            Some(table) if table.name().is_none() => Ok(table.clone()),
            _ => Err(missing_table(tag, stored_name)),
        }
    }

    fn velocity_mesh(&self, stored_name: &str) -> Result<VelocityMesh> {
        let Some(layout) = BlockLayout::read(self.footer, stored_name)? else {
            let ParameterBox { counts, extent } = ParameterBox::of_velocities(self.parameters)?;
            let mesh = VelocityMesh::new(counts, OLD_BLOCK_WIDTH, extent);
            return mesh.or_damaged("the velocity mesh");
        };
        let grid = layout.read_grid(self.footer, stored_name)?;
        let block_width = layout.block_shape[0];
        ensure!(
            layout.block_shape == [block_width; 3],
            Unsupported,
            "the velocity blocks of {stored_name} are not cubes"
        );
        VelocityMesh::new(layout.blocks, block_width, grid.extent())
    }

    /// The sparsity threshold. It is unknown if the user gives none and the file has neither
    /// a note of it nor a configuration.
    fn threshold(&self, name: &str) -> Option<f64> {
        if let Some(given) = self.options.sparsity_of(name) {
            return Some(given);
        }
        let noted = self.notes.populations.get(name);
        if let Some(noted) = noted.and_then(|attrs| attrs.get(THRESHOLD)?.as_f64()) {
            return Some(noted);
        }
        if !self.config.exists {
            return None;
        }
        let configured = self.config.number(&format!("{name}_sparse.minValue"));
        Some(configured.unwrap_or(DEFAULT_THRESHOLD))
    }

    fn compression(&self, values: &Table) -> Result<Compression> {
        let require = |tag| self.require(tag, stored_name(values));
        Ok(match compression_name(values).as_str() {
            "NONE" => Compression::None {
                block_ids: require("BLOCKIDS")?,
            },
            "ZFP" => Compression::Zfp {
                block_ids: require("BLOCKIDS")?,
            },
            "OCTREE" => Compression::Octree,
            "HERMITE" => Compression::Hermite,
            "MLP" | "MLP_MULTI" => {
                Compression::Mlp(mlp::Decoder::open(&require("MLP_ARCH")?, self.parameters)?)
            }
            unknown => bail!(
                Unsupported,
                "the {} distributions have the unknown compression {unknown:?}",
                population_name(values)
            ),
        })
    }

    /// The type of the decoded values, if the file has all that decoding them needs.
    fn data_type(
        &self,
        values: &Table,
        compression: &Compression,
        mesh: VelocityMesh,
        threshold: Option<f64>,
    ) -> Result<DataType> {
        if matches!(compression, Compression::None { .. }) {
            return plain_data_type(values, mesh);
        }
        let has_threshold = threshold.is_some_and(|threshold| threshold > 0.0);
        ensure!(
            has_threshold || matches!(compression, Compression::Octree),
            Damaged,
            "the file lacks the sparsity threshold that {} needs: give it with --sparsity {}=VALUE",
            compression_name(values),
            population_name(values)
        );
        match self
            .parameters
            .get("VDF_BYTE_SIZE")
            .and_then(serde_json::Value::as_u64)
        {
            Some(4) => Ok(DataType::F32),
            Some(8) => Ok(DataType::F64),
            _ => bail!(
                Damaged,
                "the distributions are compressed, but VDF_BYTE_SIZE is not 4 or 8"
            ),
        }
    }

    fn cell_tables(&self, stored_name: &str, compression: &Compression) -> Result<CellTables> {
        let mut tables = CellTables {
            ids: self.require("CELLSWITHBLOCKS", stored_name)?,
            block_counts: self.require("BLOCKSPERCELL", stored_name)?,
            byte_counts: None,
        };
        if compression.has_record_per_cell() {
            tables.byte_counts = Some(self.require("BYTESPERCELL", stored_name)?);
        }
        Ok(tables)
    }

    /// Those of the mass, the charge and the threshold that are known.
    fn physical_attributes(&self, name: &str, threshold: Option<f64>) -> Attributes {
        let Species { mass, charge, .. } = Species::from_config(name, self.config);
        let mut attrs = Attributes::new();
        for (key, value) in [("mass", mass), ("charge", charge), (THRESHOLD, threshold)] {
            if let Some(value) = value {
                attrs.insert(key.into(), value.into());
            }
        }
        attrs
    }
}

/// The name that a population's tables and its velocity mesh have in the file.
fn stored_name(values: &Table) -> &str {
    values.name().unwrap_or(OLD_PROTON_NAME)
}

/// The name that a population has in the dataset and in the configuration.
fn population_name(values: &Table) -> &str {
    match stored_name(values) {
        OLD_PROTON_NAME => "proton",
        name => name,
    }
}

fn compression_name(values: &Table) -> String {
    values
        .attribute("compression")
        .unwrap_or("None")
        .to_uppercase()
}

/// The type of values that are not compressed, and so have a row for each block.
fn plain_data_type(values: &Table, mesh: VelocityMesh) -> Result<DataType> {
    ensure!(
        values.rows == 0 || values.width == mesh.block_size(),
        Damaged,
        "{values} has {} values a block, but its mesh {}",
        values.width,
        mesh.block_size()
    );
    let data_type = values.data_type()?;
    ensure!(data_type.is_float(), Damaged, "{values} holds {data_type}");
    Ok(data_type)
}
