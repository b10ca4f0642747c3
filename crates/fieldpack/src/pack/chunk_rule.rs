//! A user's wish for the shape of chunks, such as `time=-1,lat=8` or `tas:1,64,64`.

use std::{fmt, str::FromStr};

use fieldpack_dataset::Field;
use fieldpack_runtime::{Error, Result, bail, ensure};

use super::chunks::TimeAxis;

/// The shape of the chunks of all variables that it suits, or of some.
///
/// Its text is lengths with commas between. Either each has the name of a dimension, or they go by
/// position. -1 stands for a whole axis. Before a colon may come a variable's name, or a pattern.
///
/// ```
/// let rule: fieldpack::options::ChunkRule = "tas:time=-1,lat=8".parse()?;
/// assert_eq!(rule.to_string(), "tas:time=-1,lat=8");
/// # Ok::<(), fieldpack::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChunkRule {
    pub(super) variable: Option<String>,
    /// The dimension of each side. It is empty if they go by position.
    pub(super) dims: Vec<String>,
    sides: Vec<Side>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Side {
    Length(usize),
    WholeAxis,
}

impl Side {
    fn along(self, axis_length: usize) -> usize {
        match self {
            Self::Length(length) => length,
            Self::WholeAxis => axis_length.max(1),
        }
    }
}

/// What a rule asks of the chunks of one field.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct ChunkWish {
    /// How many steps of a series a chunk spans.
    pub steps: usize,
    /// Its length along each axis of the field, unless that is left open.
    pub sides: Vec<Option<usize>>,
}

impl ChunkWish {
    /// It leaves all sides of `field` open.
    pub(super) fn of_nothing(field: &Field) -> Self {
        Self {
            steps: 1,
            sides: vec![None; field.shape().len()],
        }
    }
}

impl ChunkRule {
    /// The rule for all variables that a plain shape is.
    pub(super) fn of_shape(shape: &[usize]) -> Self {
        Self {
            variable: None,
            dims: Vec::new(),
            sides: shape.iter().copied().map(Side::Length).collect(),
        }
    }

    /// Its plain shape, if it is no more than that.
    pub(crate) fn as_shape(&self) -> Option<Vec<usize>> {
        if self.variable.is_some() || !self.dims.is_empty() {
            return None;
        }
        let length_of = |side: &Side| match *side {
            Side::Length(length) => Some(length),
            Side::WholeAxis => None,
        };
        self.sides.iter().map(length_of).collect()
    }

    pub(super) fn has_empty_side(&self) -> bool {
        self.sides.contains(&Side::Length(0))
    }

    /// What it asks of `field`, if it suits that. With a `time_axis`, that is one step of so many.
    pub(super) fn wish_for(
        &self,
        field: &Field,
        time_axis: TimeAxis,
        step_count: usize,
    ) -> Option<ChunkWish> {
        let mut wish = ChunkWish::of_nothing(field);
        let axes = if self.dims.is_empty() {
            self.axes_by_position(field, time_axis)?
        } else {
            self.axes_by_name(field, time_axis)?
        };
        for (axis, side) in axes.into_iter().zip(&self.sides) {
            match axis {
                Axis::Time => wish.steps = side.along(step_count),
                Axis::OfField(axis) => wish.sides[axis] = Some(side.along(field.shape()[axis])),
                Axis::Lacking => {}
            }
        }
        Some(wish)
    }

    /// The sides may leave out the component, and the time of a series or of a single step.
    fn axes_by_position(&self, field: &Field, time_axis: TimeAxis) -> Option<Vec<Axis>> {
        let rank = field.shape().len();
        let count = self.sides.len();
        if count == rank || field.component_axis() == Some(count) {
            return Some((0..count).map(Axis::OfField).collect());
        }
        let is_one_step = field.axis_named("time") == Some(0) && field.shape()[0] == 1;
        if is_one_step && (count + 1 == rank || field.component_axis() == Some(count + 1)) {
            return Some((1..=count).map(Axis::OfField).collect());
        }
        let has_time = time_axis == TimeAxis::Leading && count == rank + 1;
        let of_step = (0..rank).map(Axis::OfField);
        has_time.then(|| [Axis::Time].into_iter().chain(of_step).collect())
    }

    /// The field must have at least one of the dimensions.
    fn axes_by_name(&self, field: &Field, time_axis: TimeAxis) -> Option<Vec<Axis>> {
        let axis_named = |dim: &String| match field.axis_named(dim) {
            Some(axis) => Axis::OfField(axis),
            None if dim == "time" && time_axis == TimeAxis::Leading => Axis::Time,
            None => Axis::Lacking,
        };
        let axes: Vec<Axis> = self.dims.iter().map(axis_named).collect();
        axes.iter()
            .any(|axis| *axis != Axis::Lacking)
            .then_some(axes)
    }
}

/// What a side of a rule is for, in one field.
#[derive(Clone, Copy, PartialEq)]
enum Axis {
    /// That which counts the steps of a series.
    Time,
    OfField(usize),
    Lacking,
}

impl FromStr for ChunkRule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut rule = Self::of_shape(&[]);
        let mut list = text;
        if let Some((variable, rest)) = text.rsplit_once(':') {
            rule.variable = Some(variable.into());
            list = rest;
        }
        for item in list.split_terminator(',') {
            let mut length = item;
            if let Some((dim, rest)) = item.rsplit_once('=') {
                let dim = dim.trim().to_owned();
                ensure!(
                    !rule.dims.contains(&dim),
                    Usage,
                    "--chunks names {dim} twice"
                );
                rule.dims.push(dim);
                length = rest;
            }
            rule.sides.push(match length.trim() {
                "-1" => Side::WholeAxis,
                length => match length.parse() {
                    Ok(length) => Side::Length(length),
                    Err(_) => bail!(
                        Usage,
                        "--chunks takes whole numbers with commas between, as in 32,32,32 or \
                         time=-1,lat=8, not {text:?}"
                    ),
                },
            });
        }
        ensure!(
            rule.dims.is_empty() || rule.dims.len() == rule.sides.len(),
            Usage,
            "--chunks takes a dimension's name with every length or with none, not {text:?}"
        );
        Ok(rule)
    }
}

impl fmt::Display for ChunkRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(variable) = &self.variable {
            write!(f, "{variable}:")?;
        }
        for (index, side) in self.sides.iter().enumerate() {
            if index > 0 {
                f.write_str(",")?;
            }
            if let Some(dim) = self.dims.get(index) {
                write!(f, "{dim}=")?;
            }
            match side {
                Side::Length(length) => write!(f, "{length}")?,
                Side::WholeAxis => f.write_str("-1")?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use fieldpack_array::{Array, DataType};

    use super::*;

    /// The steps and the sides that `rule` asks of vectors on a map, in a series of 7 steps.
    fn wish(rule: &str) -> Option<(usize, Vec<Option<usize>>)> {
        let values = Array::zeros(DataType::F32, &[10, 20, 3]).unwrap();
        let field = Field::from_array("wind", values).with_dims(["lat", "lon", "component_3"]);
        let rule: ChunkRule = rule.parse().unwrap();
        let wish = rule.wish_for(&field, TimeAxis::Leading, 7)?;
        Some((wish.steps, wish.sides))
    }

    #[test]
    fn sides_by_position_may_leave_out_the_time_or_the_component() {
        assert_eq!(wish("4,-1"), Some((1, vec![Some(4), Some(20), None])));
        assert_eq!(wish("4,5,3"), Some((1, vec![Some(4), Some(5), Some(3)])));
        assert_eq!(wish("-1,4,5,1"), Some((7, vec![Some(4), Some(5), Some(1)])));
        assert_eq!(wish("4"), None);
    }

    #[test]
    fn sides_by_name_apply_to_the_dimensions_that_a_field_has() {
        assert_eq!(wish("lev=2, lon=-1"), Some((1, vec![None, Some(20), None])));
        assert_eq!(wish("time=4"), Some((4, vec![None; 3])));
        assert_eq!(wish("lev=2"), None);
    }

    #[test]
    fn a_rule_is_written_as_it_was_read_and_a_wrong_one_is_refused() {
        for text in ["1,-1", "a:b/c*:x=3,y=-1", "v:8"] {
            assert_eq!(text.parse::<ChunkRule>().unwrap().to_string(), text);
        }
        for wrong in ["x=1,2", "x=1,x=2", "-2", "1.5", "x="] {
            assert!(wrong.parse::<ChunkRule>().is_err(), "{wrong}");
        }
    }
}
