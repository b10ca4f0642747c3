//! A population's velocity mesh, and the four tables of its distributions.

use fieldpack_array::{DataType, Region};
use fieldpack_dataset::Field;
use fieldpack_runtime::Result;

use super::{
    FlatPopulation,
    meshes::add_geometry,
    tables::{Integers, NewTable, Tables},
};
use crate::{cells::SPATIAL_GRID, notes, vdf::OLD_PROTON_NAME};

pub(super) fn add(tables: &mut Tables, flat: &FlatPopulation) -> Result<()> {
    let population = flat.population;
    let mesh = population.mesh;
    let name = match population.name.as_str() {
        "proton" if tables.details.has_old_proton_name => OLD_PROTON_NAME,
        name => name,
    };
    let table = |tag| NewTable::named(tag, name).with_attribute("mesh", SPATIAL_GRID);
    add_geometry(tables, name, mesh.grid, mesh.block_width)?;

    let source = population.source.clone();
    let cells = Integers {
        len: population.cells()?.len(),
        max: population.cells()?.last().copied().unwrap_or(0),
        compute: Box::new(move |rows| Ok(source.cells()?[rows].to_vec())),
    };
    tables.add_integers(table("CELLSWITHBLOCKS"), cells)?;
    let block_count = mesh.block_count() as u64;
    let counts = integers(&flat.block_counts, block_count);
    tables.add_integers(table("BLOCKSPERCELL"), counts)?;
    let ids = integers(&flat.block_ids, block_count - 1);
    tables.add_integers(table("BLOCKIDS"), ids)?;

    let values = table("BLOCKVARIABLE")
        .with_attributes(notes::record_attributes(population.record.as_ref())?)
        .with_values(flat.values.clone())
        .with_width(mesh.block_size());
    tables.add(values)
}

/// A list of `u32`, none of which is above `max`.
fn integers(list: &Field, max: u64) -> Integers {
    debug_assert_eq!(list.data_type(), DataType::U32);
    let list = list.clone();
    Integers {
        len: list.shape()[0],
        max,
        compute: Box::new(move |rows| {
            let values = list.read_values::<u32>(&Region::from_iter([rows]))?;
            Ok(values.into_iter().map(u64::from).collect())
        }),
    }
}
