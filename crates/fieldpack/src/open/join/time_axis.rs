//! Finds the time axis that an input has of its own, and gives it another input's names.

use fieldpack_dataset::{Dataset, Field, Timeline, is_time_dim};
use fieldpack_runtime::{Result, ensure};

use crate::open::{
    agreement::name_of_edges,
    clock::{Clock, ClockSource, is_real},
};

const TIME: &str = "time";

/// The dimension along which an input's steps lie.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TimeAxis {
    pub dim: String,
    pub length: usize,
    /// The variable that has its times, if there is one.
    coordinate: Option<String>,
    /// The variable that has the edges of those times' cells.
    edges: Option<String>,
}

impl TimeAxis {
    /// A series has none of its own, and neither has a file that is itself at one time.
    pub(crate) fn of(input: &Dataset) -> Option<Self> {
        if input.series.is_some() || !input.meshes.is_empty() {
            return None;
        }
        let dims = || input.fields.iter().flat_map(Field::dims);
        let by_name = dims().find(|dim| *dim == TIME);
        if by_name.is_none() && has_one_time(input) {
            return None;
        }
        let dim = by_name
            .or_else(|| dims().find(|dim| is_time_dim(dim)))
            .or_else(|| Some(&surest_clock(input, is_coordinate)?.dims()[0]))?;

        let lies_along_it = |field: &Field| field.dims() == std::slice::from_ref(dim);
        let coordinate = surest_clock(input, |field| lies_along_it(field) && is_coordinate(field))
            .or_else(|| surest_clock(input, lies_along_it));
        let mut fields = coordinate.into_iter().chain(&input.fields);
        Some(Self {
            dim: dim.clone(),
            length: fields.find_map(|field| Some(field.shape()[field.axis_named(dim)?]))?,
            coordinate: coordinate.map(|field| field.name.clone()),
            edges: coordinate.and_then(|field| name_of_edges(&field.name, &field.meaning)),
        })
    }

    /// Whether a new axis that is called `time` could go before it.
    pub(in crate::open) fn leaves_room_for_steps(&self) -> bool {
        self.dim != TIME
    }

    /// Its times in `input`, if that has any.
    pub(in crate::open) fn clock(&self, input: &Dataset) -> Result<Option<Clock>> {
        let Some(name) = &self.coordinate else {
            return Ok(None);
        };
        let field = input.field(name)?;
        Ok(Some(Clock {
            source: ClockSource::Timeline,
            times: field.physical()?.read_all()?.to_f64(),
            meaning: field.meaning,
        }))
    }

    /// Its times in `input`, or else the numbers of its steps.
    pub(crate) fn timeline(&self, input: &Dataset) -> Result<Timeline> {
        let Some(Clock { times, meaning, .. }) = self.clock(input)? else {
            return Ok(Timeline::counted(self.length));
        };
        Ok(Timeline {
            times,
            units: meaning.units,
            calendar: meaning.calendar,
            is_counted: false,
        })
    }

    /// `input`, whose axis this is, with the names that `other` has for its dimension, coordinate
    /// and edges.
    pub(super) fn rename_as(&self, other: &Self, mut input: Dataset) -> Result<Dataset> {
        for field in &mut input.fields {
            if let Some(axis) = field.axis_named(&self.dim) {
                let length = field.shape()[axis];
                ensure!(
                    length == self.length,
                    Unsupported,
                    "{}: {} has {length} steps, but another variable has {}",
                    input.name,
                    field.name,
                    self.length
                );
                let mut dims = field.dims().to_vec();
                dims[axis].clone_from(&other.dim);
                *field = field.clone().with_dims(dims);
            }
            let name = Some(&field.name);
            if name == self.coordinate.as_ref()
                && let Some(new_name) = &other.coordinate
            {
                field.name.clone_from(new_name);
                if self.edges.is_some()
                    && let Some(edges) = &other.edges
                {
                    field.meaning.cell_bounds = Some(last_name(edges).into());
                }
            } else if name == self.edges.as_ref()
                && let Some(new_name) = &other.edges
            {
                field.name.clone_from(new_name);
            }
        }
        Ok(input)
    }
}

/// Whether the input as a whole surely has a time.
fn has_one_time(input: &Dataset) -> bool {
    let is_scalar_time = |field: &Field| {
        let source = ClockSource::of_variable(field);
        field.shape().is_empty() && matches!(source, Some(ClockSource::TimeVariable(_)))
    };
    input.time().is_some() || input.fields.iter().any(is_scalar_time)
}

/// Of the lists of numbers that pass `is_wanted`, the one that is most surely of times.
fn surest_clock(input: &Dataset, is_wanted: impl Fn(&Field) -> bool) -> Option<&Field> {
    let lists = input.fields.iter();
    let lists =
        lists.filter(|field| field.shape().len() == 1 && is_real(field) && is_wanted(field));
    let clocks = lists.filter_map(|field| Some((ClockSource::of_variable(field)?, field)));
    let (_, surest) = clocks.min_by(|(source, _), (other, _)| source.cmp(other))?;
    Some(surest)
}

/// Whether a list has the name of its dimension.
fn is_coordinate(field: &Field) -> bool {
    last_name(&field.name) == field.dims()[0]
}

fn last_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use fieldpack_array::Array;

    use super::*;

    fn list(name: &str, dim: &str) -> Field {
        Field::from_array(name, Array::vector(&[0.0, 1.0])).with_dims([dim])
    }

    fn dates(name: &str, dim: &str) -> Field {
        list(name, dim).with_attr("units", "days since 2001-01-01")
    }

    fn axis_of(fields: Vec<Field>) -> Option<(String, Option<String>)> {
        let input = Dataset {
            fields,
            ..Dataset::default()
        };
        TimeAxis::of(&input).map(|axis| (axis.dim, axis.coordinate))
    }

    #[test]
    fn the_axis_is_known_by_its_name_or_by_its_coordinate() {
        let found = |dim: &str, coordinate: &str| Some((dim.into(), Some(coordinate.into())));
        assert_eq!(axis_of(vec![dates("day", "day")]), found("day", "day"));
        assert_eq!(
            axis_of(vec![dates("XTIME", "Time")]),
            found("Time", "XTIME")
        );
        assert_eq!(
            axis_of(vec![dates("start", "start"), list("time", "time")]),
            found("time", "time")
        );
        assert_eq!(
            axis_of(vec![list("v", "time")]),
            Some(("time".into(), None))
        );
        // The times of observations do not make their stations a time axis.
        assert_eq!(axis_of(vec![dates("seen", "station")]), None);
    }

    #[test]
    fn a_file_that_is_at_one_time_is_a_step() {
        let now = Field::from_array("time", Array::of(&[3.0], &[]).unwrap());
        assert_eq!(axis_of(vec![now, dates("valid", "valid")]), None);
    }
}
