//! A named array that is read only when asked.
//!
//! This file has what a [`Field`] is and how it is described. Its other methods are in the child
//! modules, one for each job. Most of those make a new field by wrapping the old one in a
//! [`Source`].
//!
//! | Job | Modules |
//! |---|---|
//! | Borrowing memory | [`borrowed`] |
//! | Reading | [`read`], [`many`] for batches of patches, [`gather`] for scattered cells, [`forward`] for the GPU |
//! | Reading cheaply | [`tiles`], [`granules`] |
//! | Space and time | [`placement`], [`leaves`] for refined meshes, [`steps`] for series, [`concatenate`] for joined files |
//! | Parts of a field, and more than it | [`select`], [`component`], [`padded`], [`broadcast`] |
//! | Other values | [`arithmetic`], [`convert`], [`with_values`], [`pointwise`], which shares [`computed`] with resampling, and [`missing`] |
//! | Other places | [`interpolate`], [`resample`] |

mod arithmetic;
mod borrowed;
mod broadcast;
mod component;
mod computed;
mod concatenate;
mod convert;
mod forward;
mod gather;
mod granules;
mod interpolate;
mod leaves;
mod many;
mod missing;
mod padded;
mod placement;
mod pointwise;
mod read;
mod resample;
mod select;
mod steps;
mod tiles;
mod with_values;

use std::{fmt, path::PathBuf, sync::Arc};

pub use arithmetic::{Operand, Operation};
pub use component::component_dim;
pub(crate) use computed::{computed_tiling, read_by_tiles, tiles_for};
use fieldpack_array::{Array, DataType};
pub use interpolate::{Interpolation, lattice_points};
pub(crate) use interpolate::{KnownCells, LoadedLeaves};
pub use placement::Placement;
pub(crate) use resample::Outside;
pub use resample::Resampling;
pub use steps::Steps;

use crate::{
    attributes::Attributes,
    meaning::{Meaning, Role},
    source::Source,
};

/// A named array with a type, a shape, dimension names and attributes, whose values are read only
/// when they are asked for.
///
/// A field is a handle, so it is cheap to clone and can be read from many threads. Methods that
/// give another field read nothing: reading the result reads just what it needs of the original.
///
/// - Read numbers of a known type with [`Field::read_values`], and any type with [`Field::read`].
/// - Read at points in space with [`Field::at`].
/// - Take a part with [`Field::select`], [`Field::component`] or [`Field::at_step`].
/// - Undo scales and fill values with [`Field::physical`] or [`Field::masked`].
/// - Compute another quantity with [`Field::pointwise`].
/// - Move to another grid with [`Field::resampled`].
/// - On a refined mesh, choose a grid with [`Field::at_level`], or list the [`Field::leaves`].
///
/// ```
/// use fieldpack_array::{Array, Region};
/// use fieldpack_dataset::{Field, Grid, Interpolation, Staggering};
///
/// let values = Array::of(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0], &[3, 2, 1])?;
/// let grid = Grid::new([3, 2, 1], [0.0, 0.0, 0.0, 30.0, 20.0, 1.0])?;
/// let density = Field::from_array("density", values)
///     .with_attr("units", "kg/m^3")
///     .on_grid(grid, Staggering::Cell)?;
/// assert_eq!(density.dims(), ["x", "y", "z"]);
///
/// // A box of indices, in C order. The type must be the field's.
/// let region = Region::from_iter([1..3, 0..2, 0..1]);
/// assert_eq!(density.read_values::<f32>(&region)?, [3.0, 4.0, 5.0, 6.0]);
/// assert!(density.read_values::<i32>(&region).is_err());
///
/// // A slice is another field.
/// let line = density.select(&"::-1,0,0".parse()?)?;
/// assert_eq!(line.units(), Some("kg/m^3"));
/// assert_eq!(line.read_all_values::<f32>()?, [5.0, 3.0, 1.0]);
///
/// // Halfway between the centres of two cells.
/// let between = density.at(&[[10.0, 5.0, 0.5]], Interpolation::Linear)?;
/// assert_eq!(between.to_f64(), [2.0]);
/// # Ok::<(), fieldpack_runtime::Error>(())
/// ```
#[derive(Clone)]
pub struct Field {
    /// Its name in its dataset.
    pub name: String,
    /// What its numbers stand for.
    pub meaning: Meaning,
    /// The name of the mesh that it is on.
    pub mesh: Option<String>,
    /// The files or stores that it is read from, which no output may replace.
    pub inputs: Arc<[PathBuf]>,
    attrs: Attributes,
    data_type: DataType,
    shape: Vec<usize>,
    dims: Vec<String>,
    source: Arc<dyn Source>,
    placement: Placement,
}

/// Making and describing a field.
impl Field {
    /// A field whose values come from `source`. Its dimensions are `dim_0`, `dim_1` and so on.
    pub fn new(
        name: impl Into<String>,
        data_type: DataType,
        shape: &[usize],
        source: impl Source + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            meaning: Meaning::default(),
            mesh: None,
            inputs: Arc::default(),
            attrs: Attributes::new(),
            data_type,
            shape: shape.to_vec(),
            dims: (0..shape.len()).map(|axis| format!("dim_{axis}")).collect(),
            source: Arc::new(source),
            placement: Placement::Plain,
        }
    }

    /// A field that holds its values.
    pub fn from_array(name: impl Into<String>, array: Array) -> Self {
        let shape = array.shape().to_vec();
        Self::new(name, array.data_type(), &shape, array)
    }

    /// Names the first dimensions. Any further names are ignored.
    pub fn with_dims<S: Into<String>>(mut self, dims: impl IntoIterator<Item = S>) -> Self {
        for (dim, name) in self.dims.iter_mut().zip(dims) {
            *dim = name.into();
        }
        self
    }

    /// Replaces the attributes, and with them all of the meaning that attributes can declare. The
    /// role is kept, unless the attributes declare one that [outranks](Role) it.
    pub fn with_attrs(mut self, attrs: Attributes) -> Self {
        let declared = Meaning::declared_in(&attrs, self.data_type);
        self.meaning = Meaning {
            role: declared.role.max(self.meaning.role),
            unwritten: self.meaning.unwritten,
            record: self.meaning.record,
            text: self.meaning.text,
            ..declared
        };
        self.attrs = attrs;
        self
    }

    /// Adds an attribute, or replaces the one of that name.
    pub fn with_attr(mut self, name: &str, value: impl Into<serde_json::Value>) -> Self {
        let mut attrs = std::mem::take(&mut self.attrs);
        attrs.insert(name.into(), value.into());
        self.with_attrs(attrs)
    }

    /// Removes an attribute, if the field has it.
    pub fn without_attr(mut self, name: &str) -> Self {
        let mut attrs = std::mem::take(&mut self.attrs);
        attrs.shift_remove(name);
        self.with_attrs(attrs)
    }

    /// Drops the attributes and the meaning, for values that have become another quantity.
    pub fn undescribed(self) -> Self {
        Self {
            attrs: Attributes::new(),
            meaning: Meaning::default(),
            ..self
        }
    }

    /// Takes another field's name, attributes, meaning, mesh and inputs.
    pub fn described_as(self, other: &Self) -> Self {
        Self {
            name: other.name.clone(),
            attrs: other.attrs.clone(),
            meaning: other.meaning.clone(),
            mesh: other.mesh.clone(),
            inputs: other.inputs.clone(),
            ..self
        }
    }

    /// Another form of the same quantity, such as a slice: a field that is described as this one,
    /// with values from `source`. It has no dimension names and no placement yet.
    fn variant(&self, data_type: DataType, shape: &[usize], source: impl Source + 'static) -> Self {
        Self::new("", data_type, shape, source).described_as(self)
    }

    /// The same field in every way, from a source that has the same values.
    fn with_source(&self, source: impl Source + 'static) -> Self {
        Self {
            source: Arc::new(source),
            ..self.clone()
        }
    }
}

/// What a field is.
impl Field {
    /// The type of the values.
    pub fn data_type(&self) -> DataType {
        self.data_type
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The name of each axis.
    pub fn dims(&self) -> &[String] {
        &self.dims
    }

    /// The first axis that has this name, if any has.
    pub fn axis_named(&self, dim: &str) -> Option<usize> {
        self.dims.iter().position(|name| name == dim)
    }

    /// The attributes, as its source has them.
    pub fn attrs(&self) -> &Attributes {
        &self.attrs
    }

    /// The units of its [physical](Field::physical) values.
    pub fn units(&self) -> Option<&str> {
        self.meaning.units.as_deref()
    }

    /// Whether its values are labels or counts, which must be neither averaged nor rounded.
    /// Integers and booleans always are.
    pub fn is_categorical(&self) -> bool {
        let is_continuous = self.data_type.is_float() || self.data_type.is_complex();
        !is_continuous || self.meaning.role == Role::Category
    }

    /// The size of all its values in bytes.
    pub fn byte_size(&self) -> u64 {
        let element_count: u64 = self.shape.iter().map(|&length| length as u64).product();
        element_count * self.data_type.size() as u64
    }

    /// As [`Field::byte_size`], but a refined variable counts only its leaves.
    pub fn stored_size(&self) -> u64 {
        let Placement::Refined(variable) = &self.placement else {
            return self.byte_size();
        };
        let row_size = self.components() * self.data_type.size();
        (variable.mesh.leaf_count as u64).saturating_mul(row_size as u64)
    }
}

impl fmt::Debug for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Field({:?}, {}, {:?})",
            self.name, self.data_type, self.shape
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{record::Record, testing::Leaves};

    fn floats() -> Field {
        Field::from_array("floats", Array::of(&[0.0f32; 6], &[2, 3]).unwrap())
    }

    #[test]
    fn the_meaning_follows_the_attributes() {
        let field = floats().with_attr("units", "K").with_attr("add_offset", 2);
        assert_eq!(field.units(), Some("K"));
        assert_eq!(field.meaning.packing.offset, 2.0);

        let field = field.without_attr("units");
        assert_eq!(field.units(), None);
        assert_eq!(field.undescribed().meaning, Meaning::default());
    }

    #[test]
    fn what_attributes_cannot_declare_outlives_them() {
        let mut field = floats();
        field.meaning.role = Role::Geometry;
        field.meaning.record = Some(Record::lossless());
        field.meaning.set_unwritten(Some(9.into()));
        let meaning = field.meaning.clone();
        assert_eq!(field.with_attrs(Attributes::new()).meaning, meaning);
    }

    #[test]
    fn integers_and_flags_are_categories() {
        assert!(!floats().is_categorical());
        assert!(floats().with_attr("flag_values", 1).is_categorical());
        assert!(Field::from_array("counts", Array::vector(&[1u8])).is_categorical());
    }

    #[test]
    fn a_refined_variable_stores_only_its_leaves() {
        let field = Leaves::half_refined().field(|_| [0.0f32; 3]);
        assert_eq!(field.byte_size(), 16 * 3 * 4);
        assert_eq!(field.stored_size(), 9 * 3 * 4);
        assert_eq!(floats().stored_size(), 6 * 4);
    }
}
