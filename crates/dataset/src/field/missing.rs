//! What stands in for a variable in a step or a file that lacks it.

use std::sync::Arc;

use fieldpack_array::{DataType, Element, Region, ViewMut, with_element};
use fieldpack_runtime::{Result, bail};

use super::{Field, Placement};
use crate::{
    refined::{CellSource, RefinedMesh},
    source::Source,
};

/// The attribute that has the integer for a missing value.
const FILL_VALUE: &str = "_FillValue";

/// Missing values.
impl Field {
    /// Whether it has a value that means "missing": NaN, an empty text, or a declared fill value.
    pub fn can_be_missing(&self) -> bool {
        self.missing_element().is_some()
    }

    /// A field that is described as this one, and has only missing values in `shape`. A refined
    /// variable goes on `mesh` instead.
    pub fn as_missing(&self, shape: &[usize], mesh: Option<&Arc<RefinedMesh>>) -> Result<Self> {
        let Some(element) = self.missing_element() else {
            bail!(Unsupported, "{} has no value that means missing", self.name);
        };
        let source = Constant { element };
        let mut field = if let (Placement::Refined(_), Some(mesh)) = (&self.placement, mesh) {
            let components = self.components_on_grid();
            let variable = mesh.variable("", self.data_type, components, source)?;
            variable.described_as(self)
        } else {
            Self {
                shape: shape.to_vec(),
                ..self.with_source(source)
            }
        };
        field.meaning.record = None;
        Ok(field)
    }

    fn missing_element(&self) -> Option<Vec<u8>> {
        if self.text().is_some() {
            return Some(vec![0; self.data_type.size()]);
        }
        if self.data_type.is_float() {
            return Some(self.data_type.float_bytes(f64::NAN));
        }
        if self.data_type.is_complex() {
            return Some(self.data_type.float_bytes(f64::NAN).repeat(2));
        }
        let declared = self.attrs.get(FILL_VALUE)?.as_number()?.as_i128()?;
        let element = declared.to_le_bytes()[..self.data_type.size()].to_vec();
        let is_in_range = value_of(&element, self.data_type) == declared as f64;
        is_in_range.then_some(element)
    }
}

fn value_of(element: &[u8], data_type: DataType) -> f64 {
    with_element!(data_type, T => bytemuck::pod_read_unaligned::<T>(element).to_f64())
}

struct Constant {
    element: Vec<u8>,
}

impl Source for Constant {
    fn read(&self, _region: &Region, output: &mut ViewMut) -> Result<()> {
        output.fill(&self.element);
        Ok(())
    }
}

impl CellSource for Constant {
    fn read(&self, _ids: &[u64], output: &mut [u8]) -> Result<()> {
        for element in output.chunks_mut(self.element.len()) {
            element.copy_from_slice(&self.element);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use fieldpack_array::Array;

    use super::*;
    use crate::testing::{Leaves, values_of};

    #[test]
    fn integers_need_a_fill_value_that_their_type_has() {
        let counts = Field::from_array("counts", Array::vector(&[1i16]));
        assert!(!counts.can_be_missing());
        assert!(
            !counts
                .clone()
                .with_attr(FILL_VALUE, 70_000)
                .can_be_missing()
        );
        let missing = counts.with_attr(FILL_VALUE, -9).as_missing(&[2], None);
        assert_eq!(values_of(&missing.unwrap()), [-9.0, -9.0]);
    }

    #[test]
    fn a_refined_variable_goes_on_the_other_mesh() {
        let example = Leaves::half_refined().field(|_| [1.0f32; 3]);
        let mut unrefined = Leaves::half_refined();
        unrefined.ids = vec![1, 2];
        let missing = example.as_missing(&[], Some(&unrefined.mesh())).unwrap();
        let values = values_of(&missing.leaves().unwrap());
        assert_eq!(values.len(), 2 * 3);
        assert!(values.iter().all(|value| value.is_nan()));
    }
}
