//! What a solver is going to write, and the dataset that one of its steps is.
//!
//! A step is a dataset with a time axis of length 1, like one of many NetCDF files.

use std::collections::{HashMap, HashSet};

use fieldpack_array::{Array, DataType, Layout, Region, ViewMut, checked_len};
use fieldpack_dataset::{Attributes, Dataset, Field, Source};
use fieldpack_runtime::{Context, Result, bail, ensure, nearest_name};
use serde::{Deserialize, Serialize};

/// The name of the dimension that counts the steps, and of its coordinate.
pub(super) const TIME: &str = "time";

/// The variables and attributes of a store that a [`Writer`](super::Writer) writes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Definition {
    /// Each gets a leading `time` axis in the store, unless it is constant.
    pub variables: Vec<Variable>,
    /// The attributes of the store.
    pub attrs: Attributes,
    /// The attributes of the coordinate `time`, such as its `units`.
    pub time_attrs: Attributes,
}

/// One variable of a [`Definition`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Variable {
    /// Its name.
    pub name: String,
    /// The type that it is stored in.
    #[serde(with = "by_name")]
    pub data_type: DataType,
    /// The shape of one step, over all processes.
    pub shape: Vec<usize>,
    /// The name of each axis of `shape`. Without any, they are numbered.
    pub dims: Vec<String>,
    /// Its attributes, such as its `units`.
    pub attrs: Attributes,
    /// Whether it is the same at all times, as a coordinate is. It must then be put with the first
    /// step. If it is put with a later one, it is only checked.
    pub is_constant: bool,
}

impl Definition {
    /// The attributes of the variable with this name, which may be `time`.
    pub fn attrs_of(&mut self, name: &str) -> Result<&mut Attributes> {
        if name == TIME {
            return Ok(&mut self.time_attrs);
        }
        let index = self.index_of(name)?;
        Ok(&mut self.variables[index].attrs)
    }

    pub(super) fn index_of(&self, name: &str) -> Result<usize> {
        let names = self.variables.iter().map(|variable| variable.name.as_str());
        let found = names.clone().position(|known| known == name);
        found.ok_or_else(|| nearest_name("variable", name, names))
    }

    pub(super) fn check(&self) -> Result<()> {
        let changes = self.variables.iter().any(|variable| !variable.is_constant);
        ensure!(
            changes,
            Usage,
            "no variable is defined that changes with time"
        );
        let mut names = HashSet::new();
        let mut lengths = HashMap::new();
        for variable in &self.variables {
            let name = &variable.name;
            ensure!(names.insert(name), Usage, "{name} is defined twice");
            variable.check().about(name)?;
            for (dim, length) in variable.dims.iter().zip(&variable.shape) {
                let (first_name, first_length) = *lengths.entry(dim).or_insert((name, length));
                ensure!(
                    length == first_length,
                    Usage,
                    "the dimension {dim} has the length {first_length} in {first_name}, and {length} in {name}"
                );
            }
        }
        Ok(())
    }

    /// The dataset of a step, with only its time so far.
    pub(super) fn step_without_variables(&self, time: f64) -> Dataset {
        let time = Field::from_array(TIME, Array::vector(&[time]));
        let time = time.with_dims([TIME]).with_attrs(self.time_attrs.clone());
        Dataset {
            attrs: self.attrs.clone(),
            ..Dataset::of("the new step", "memory", time)
        }
    }

    /// The dataset of a step, to plan with. Only its time can be read.
    pub(super) fn outline(&self, time: f64) -> Dataset {
        let mut step = self.step_without_variables(time);
        for variable in &self.variables {
            let field = Field::new("", variable.data_type, &variable.shape_in_step(), NoValues);
            step.fields.push(variable.describe(field));
        }
        step
    }
}

impl Variable {
    /// A variable that changes with time, and has neither named dimensions nor attributes.
    pub fn new(name: impl Into<String>, data_type: DataType, shape: &[usize]) -> Self {
        Self {
            name: name.into(),
            data_type,
            shape: shape.to_vec(),
            dims: Vec::new(),
            attrs: Attributes::new(),
            is_constant: false,
        }
    }

    fn check(&self) -> Result<()> {
        ensure!(!self.name.is_empty(), Usage, "a variable needs a name");
        ensure!(
            self.name != TIME && self.dims.iter().all(|dim| dim != TIME),
            Usage,
            "the writer adds the dimension {TIME} and its coordinate itself"
        );
        ensure!(
            self.dims.is_empty() || self.dims.len() == self.shape.len(),
            Usage,
            "it has {} axes, but names for {}",
            self.shape.len(),
            self.dims.len()
        );
        let value_count = checked_len(self.data_type, &self.shape_in_step())?;
        ensure!(
            value_count > 0,
            Usage,
            "its shape {:?} is empty",
            self.shape
        );
        Ok(())
    }

    /// How many axes it has in a step before those of its `shape`.
    pub(super) fn time_axes(&self) -> usize {
        usize::from(!self.is_constant)
    }

    pub(super) fn shape_in_step(&self) -> Vec<usize> {
        [&vec![1; self.time_axes()][..], &self.shape].concat()
    }

    pub(super) fn layout_in_step(&self, of_block: Layout) -> Layout {
        if self.is_constant {
            of_block
        } else {
            of_block.repeated(0, 1)
        }
    }

    /// Gives `field`, which is all or a part of it in a step, its name, dimensions and attributes.
    pub(super) fn describe(&self, mut field: Field) -> Field {
        let mut dims = vec![TIME.to_owned(); self.time_axes()];
        if self.dims.is_empty() {
            dims.extend((0..self.shape.len()).map(|axis| format!("dim_{axis}")));
        } else {
            dims.extend_from_slice(&self.dims);
        }
        field.name.clone_from(&self.name);
        field.with_dims(dims).with_attrs(self.attrs.clone())
    }

    /// The box in a step of the block that has this `layout` and begins at `start`. Refuses one
    /// that does not suit the variable.
    pub(super) fn region_of_block(&self, start: &[usize], layout: &Layout) -> Result<Region> {
        let given_type = layout.data_type;
        ensure!(
            given_type == self.data_type || (given_type.is_float() && self.data_type.is_float()),
            Usage,
            "it is of {}, and cannot take {given_type}",
            self.data_type
        );
        let rank = self.shape.len();
        ensure!(
            layout.shape.len() == rank && start.len() == rank,
            Usage,
            "it has {rank} axes, but the block has {} and its start {}",
            layout.shape.len(),
            start.len()
        );
        let region = Region {
            start: start.to_vec(),
            shape: layout.shape.clone(),
        };
        ensure!(
            region.is_within(&self.shape),
            OutOfRange,
            "a block of shape {:?} does not fit at {start:?}, counted from 0, into its shape {:?}",
            layout.shape,
            self.shape
        );
        let time = (0..self.time_axes()).map(|_| 0..1);
        Ok(time.chain(region.ranges()).collect())
    }

    /// A box in a step as NumPy would write it, without the time axis.
    pub(super) fn describe_box(&self, in_step: &Region) -> String {
        let ranges = in_step.ranges().skip(self.time_axes());
        let slices: Vec<String> = ranges
            .map(|range| format!("{}:{}", range.start, range.end))
            .collect();
        format!("[{}]", slices.join(", "))
    }
}

struct NoValues;

impl Source for NoValues {
    fn read(&self, _region: &Region, _output: &mut ViewMut) -> Result<()> {
        bail!(Usage, "its values have not been put yet")
    }
}

/// A type as its name, for serde.
mod by_name {
    use fieldpack_array::DataType;
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    #[allow(clippy::trivially_copy_pass_by_ref, reason = "serde calls it so")]
    pub(super) fn serialize<S: Serializer>(data_type: &DataType, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(data_type.name())
    }

    pub(super) fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<DataType, D::Error> {
        String::deserialize(from)?.parse().map_err(D::Error::custom)
    }
}
