//! A field in the type and the memory order from which texels are made.

use fieldpack_array::DataType;
use fieldpack_dataset::{Field, ValidRange};
use fieldpack_runtime::Result;

use crate::plan::Plan;

/// What to read in order to make a texture's first level.
#[non_exhaustive]
pub struct TexelSource {
    /// The field's stored values, as `f32` where that is exact and otherwise as `f64`.
    pub field: Field,
    /// The field's axes, slowest first, with components fastest and then x, y and z.
    pub axis_order: Vec<usize>,
}

/// A `Scaling` applies a field's scale, offset and fill markers. A field whose meaning has more
/// than those is decoded beforehand.
pub(crate) fn with_simple_meaning(field: &Field) -> Result<Field> {
    let meaning = &field.meaning;
    if meaning.packing.is_unsigned || meaning.valid_range != ValidRange::ALL {
        field.masked()
    } else {
        Ok(field.clone())
    }
}

impl Plan {
    /// How to read `field`, for which this plan was made.
    pub fn source(&self, field: &Field) -> Result<TexelSource> {
        let field = with_simple_meaning(field)?;
        let stored_type = field.data_type();
        let fits_f32 = stored_type == DataType::F32 || stored_type.size() < size_of::<f32>();
        let float_type = if fits_f32 {
            DataType::F32
        } else {
            DataType::F64
        };

        let unused_axes = (0..self.rank).filter(|&axis| !self.axes.contains(&Some(axis)));
        let z_y_x = self.axes.into_iter().rev().flatten();
        let component_axis = self.rank..field.shape().len();
        Ok(TexelSource {
            field: field.converted(float_type)?,
            axis_order: unused_axes.chain(z_y_x).chain(component_axis).collect(),
        })
    }
}
