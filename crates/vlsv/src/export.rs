//! Lays out one step of a dataset as a VLSV file.
//!
//! An [`Export`] says where each table goes, and gives its values as a lazy field. The caller
//! streams those to the file. The file is as one MPI rank would have written it, with plain
//! distributions.
//!
//! | Module | Gives the tables of |
//! |---|---|
//! | `parameters` | The root's attributes |
//! | `meshes` | `SpatialGrid`, `fsgrid` and the ionosphere |
//! | `variables` | The variables on those |
//! | `distributions` | Each population |
//! | `tables` | Collects all those, and writes the footer |

mod distributions;
mod meshes;
mod parameters;
mod tables;
#[cfg(test)]
mod tests;
mod variables;

use fieldpack_array::Order;
use fieldpack_dataset::{Dataset, Field, Population};
use fieldpack_runtime::{Context, Result};

use self::{
    meshes::Meshes,
    tables::{NewTable, Tables},
};
use crate::{
    details::Details,
    notes::{NOTES_TAG, Notes},
};

/// A file that is yet to be written: its header, its tables back to back, and its footer.
pub struct Export {
    /// The bytes at the start of the file.
    pub header: Vec<u8>,
    /// In the order of their offsets.
    pub tables: Vec<ExportedTable>,
    /// Where the last table ends.
    pub footer_offset: u64,
    /// The bytes at the end of the file.
    pub footer: Vec<u8>,
    /// Where the file is not as the original was, in ways that the user may not expect.
    pub warnings: Vec<String>,
}

/// One array of an [`Export`].
pub struct ExportedTable {
    /// Its values, which are written as little-endian numbers.
    pub values: Field,
    /// The order of their axes in the file.
    pub order: Order,
    /// The byte at which they begin.
    pub offset: u64,
}

/// A population with all its distributions in flat arrays, cell after cell.
pub struct FlatPopulation<'a> {
    /// It gives the cells.
    pub population: &'a Population,
    /// The number of blocks in each cell.
    pub block_counts: Field,
    /// The ID of each block.
    pub block_ids: Field,
    /// The values of each block, with vx fastest.
    pub values: Field,
}

impl Export {
    /// Lays out `variables` and `populations`, with the meshes and attributes of `step`, which they
    /// belong to. The cell IDs are always included.
    pub fn new(
        step: &Dataset,
        variables: &[Field],
        populations: &[FlatPopulation],
    ) -> Result<Self> {
        let details = Details::in_attributes(&step.attrs)?;
        let mut tables = Tables::new(&details);
        let mut notes = Notes::default();
        let mut warnings = Vec::new();

        let meshes = Meshes::of(step, &mut warnings)?;
        meshes.add_tables(&mut tables, step, variables)?;
        notes.attributes = parameters::add(&mut tables, &step.attrs, meshes.spatial.levels.base)?;
        variables::add(&mut tables, &mut notes, &meshes, variables)?;
        for flat in populations {
            let population = flat.population;
            distributions::add(&mut tables, flat)?;
            notes
                .populations
                .insert(population.name.clone(), population.attrs.clone());
        }
        let text = serde_json::to_vec(&notes).or_damaged("its attributes")?;
        tables.add(NewTable::named(NOTES_TAG, "notes").with_bytes(&text))?;
        Ok(tables.finish(warnings))
    }

    /// The size of the whole file in bytes.
    pub fn size(&self) -> u64 {
        self.footer_offset + self.footer.len() as u64
    }
}
