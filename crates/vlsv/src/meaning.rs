//! What a variable's name implies and the file does not record: whether its values are labels or
//! geometry, and where in its cell each component is.

use fieldpack_dataset::{Attributes, Field, Role, Staggering};

use crate::{
    notes::RECORD_PREFIX,
    table::{Attribute, Table},
};

/// The [base names](base_name) of labels and counts, which some meshes or releases store as floats.
const CATEGORIES: &[&str] = &[
    "acceleration_subcycles",
    "amr_level",
    "amr_reflevel",
    "blocks",
    "boundary_layer",
    "boundary_type",
    "boundarylayer",
    "boundarytype",
    "connection",
    "f_saved",
    "fsaved",
    "fsgrid_rank",
    "mpi_rank",
    "openclosed",
    "rank",
    "reflevel",
];

/// The base names of the positions and sizes of cells and nodes.
const GEOMETRY: &[&str] = &[
    "cellarea",
    "coordinates",
    "dx",
    "dy",
    "dz",
    "latitude",
    "longitude",
    "upmappedarea",
    "upmappednodecoords",
    "x",
    "y",
    "z",
];

/// The XML attributes that identify a table or give its layout, and are not kept.
pub(crate) const STRUCTURAL_KEYS: &[&str] = &[
    "arraysize",
    "datasize",
    "datatype",
    "mesh",
    "name",
    "vectorsize",
];

/// The XML attributes that every variable has had since release 5, though they may be empty.
pub(crate) const UNIT_KEYS: &[&str] = &["unit", "unitConversion", "unitLaTeX", "variableLaTeX"];

/// Gives the values of a table their name, attributes and meaning.
pub(crate) fn describe(mut field: Field, table: &Table) -> Field {
    let name = table.name().unwrap_or_default();
    let attrs = attributes(table);
    // `with_attrs` takes the rest of the meaning from those attributes, but none declares geometry.
    if GEOMETRY.contains(&base_name(name).as_str()) {
        field.meaning.role = Role::Geometry;
    }
    field.name = name.into();
    field.with_attrs(attrs)
}

/// The attributes that a table states, and those that its name implies.
pub(crate) fn attributes(table: &Table) -> Attributes {
    let mut attrs = descriptive_attributes(table);
    attrs.extend(implied_attributes(
        table.name().unwrap_or_default(),
        table.width,
    ));
    attrs
}

/// The attributes that follow from a variable's name.
pub(crate) fn implied_attributes(name: &str, components: usize) -> Attributes {
    let mut attrs = Attributes::new();
    if CATEGORIES.contains(&base_name(name).as_str()) {
        attrs.insert("categorical".into(), "true".into());
    }
    if let Some(word) = staggering_attribute(staggering(name, components)) {
        attrs.insert("staggering".into(), word.into());
    }
    attrs
}

/// Where in its cell each component of a variable is. The field solver keeps B on faces and E on
/// edges.
pub(crate) fn staggering(name: &str, components: usize) -> Staggering {
    match name {
        _ if components != 3 => Staggering::Cell,
        "fg_b" | "fg_b_background" | "fg_b_perturbed" | "fg_PERB" => Staggering::Face,
        "fg_e" | "fg_E" => Staggering::Edge,
        _ => Staggering::Cell,
    }
}

/// The value of the attribute `staggering`, which a variable at the cells' centres does not have.
pub(crate) fn staggering_attribute(staggering: Staggering) -> Option<&'static str> {
    match staggering {
        Staggering::Face => Some("face"),
        Staggering::Edge => Some("edge"),
        _ => None,
    }
}

/// A name in lower case, without its population and its mesh's prefix: `blocks` for
/// `proton/vg_blocks`.
fn base_name(name: &str) -> String {
    let name = name.rsplit('/').next().unwrap_or(name).to_lowercase();
    let mesh_prefixes = ["vg_", "fg_", "ig_"];
    let stripped = mesh_prefixes
        .iter()
        .find_map(|prefix| name.strip_prefix(prefix));
    stripped.unwrap_or(&name).to_owned()
}

fn descriptive_attributes(table: &Table) -> Attributes {
    let mut attrs = Attributes::new();
    for Attribute { key, value } in &table.label.attributes {
        let is_descriptive =
            !STRUCTURAL_KEYS.contains(&key.as_str()) && !key.starts_with(RECORD_PREFIX);
        if !is_descriptive || value.is_empty() {
            continue;
        }
        let key = if key == "unit" { "units" } else { key };
        attrs.insert(key.into(), value.clone().into());
    }
    attrs
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::TestFile;

    fn described(attributes: &str, width: usize) -> Field {
        let footer = TestFile::default()
            .table("VARIABLE", attributes, width, &[0f32; 3])
            .footer();
        let table = footer.first("VARIABLE").unwrap();
        describe(table.to_field("row").unwrap(), table)
    }

    #[test]
    fn the_role_follows_from_the_base_name() {
        let role = |name: &str| described(&format!("name={name}"), 1).meaning.role;
        assert_eq!(role("proton/vg_blocks"), Role::Category);
        assert_eq!(role("Boundary_type"), Role::Category);
        assert_eq!(role("ig_cellarea"), Role::Geometry);
        assert_eq!(role("vg_rho"), Role::Data);
    }

    #[test]
    fn only_descriptive_attributes_are_kept_and_only_vectors_are_staggered() {
        let attrs =
            |width| Value::from(described("name=fg_e unit=V/m note=", width).attrs().clone());
        assert_eq!(attrs(3), json!({"units": "V/m", "staggering": "edge"}));
        assert_eq!(attrs(1), json!({"units": "V/m"}));
    }
}
