//! Reads a box of a field. Every way ends in [`Field::read_into`], which checks the request.

use fieldpack_array::{
    Array, DataType, Element, Layout, Region, View, ViewMut, checked_len, tile_shape,
};
use fieldpack_runtime::{Context, Result, bail, ensure};

use super::{Field, Placement};
use crate::source::Origin;

/// The most that [`Field::read_all_into`] reads without a chance to stop.
pub(super) const PIECE_BYTES: usize = 256 << 20;

/// Reading.
impl Field {
    /// The values of a region in C order, read straight into the vector.
    ///
    /// `T` must be the field's [type](Field::data_type): any other is an error, and nothing is
    /// converted. Booleans are read as `u8`, and a complex number as its two parts. For floats of
    /// another type, read a [`Field::converted`].
    pub fn read_values<T: Element>(&self, region: &Region) -> Result<Vec<T>> {
        self.data_type.expect_element::<T>().about(&self.name)?;
        self.check_region(region)?;
        let shape = &region.shape;
        let size = checked_len(self.data_type, shape)? * self.data_type.size();
        let Ok(mut values) = bytemuck::try_zeroed_vec::<T>(size / size_of::<T>()) else {
            bail!(
                OutOfMemory,
                "not enough memory for an array of shape {shape:?}"
            );
        };
        let layout = Layout::c_order(self.data_type, shape);
        let mut output = ViewMut::new(bytemuck::cast_slice_mut(&mut values), layout);
        self.read_into(region, &mut output)?;
        Ok(values)
    }

    /// As [`Field::read_values`], for the whole field.
    pub fn read_all_values<T: Element>(&self) -> Result<Vec<T>> {
        self.read_values(&Region::whole(&self.shape))
    }

    /// A region in C order, as an array of the field's type.
    pub fn read(&self, region: &Region) -> Result<Array> {
        self.check_region(region)?;
        let mut array = Array::zeros(self.data_type, &region.shape)?;
        self.read_into(region, &mut array.view_mut())?;
        Ok(array)
    }

    /// The whole field in C order, as an array of its type.
    pub fn read_all(&self) -> Result<Array> {
        self.read(&Region::whole(&self.shape))
    }

    /// Fills `output` with a region. It must have the field's type and the region's shape, and may
    /// have any strides.
    pub fn read_into(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        self.check_region(region)?;
        self.check_output(output.layout(), &region.shape)?;
        if region.is_empty() {
            return Ok(());
        }
        self.source.read(region, output)
    }

    /// As [`Field::read_into`] for the whole field. A large one is read in pieces, and `proceed` is
    /// called after each, so that an error from it can stop the work.
    pub fn read_all_into(
        &self,
        output: &mut ViewMut,
        mut proceed: impl FnMut() -> Result<()>,
    ) -> Result<()> {
        let whole = Region::whole(&self.shape);
        // An output of the wrong shape cannot be cut into pieces, and `read_into` refuses it.
        if self.byte_size() <= PIECE_BYTES as u64 || output.layout().shape != self.shape {
            return self.read_into(&whole, output);
        }
        let piece_shape = tile_shape(
            &self.tiling().granule,
            &self.shape,
            &output.layout().axes(),
            PIECE_BYTES / self.data_type.size(),
        );
        for piece in whole.tiles(&piece_shape) {
            self.read_into(&piece, &mut output.region(&piece))?;
            proceed()?;
        }
        Ok(())
    }

    /// Reads a region into `array`, whose memory is kept if it is enough. The array takes the
    /// source's order of axes, which is the fastest to read.
    pub fn read_reusing(&self, region: &Region, array: &mut Array) -> Result<()> {
        self.check_region(region)?;
        array.reuse(self.data_type, &region.shape, &self.tiling().axes)?;
        self.read_into(region, &mut array.view_mut())
    }

    /// Borrows a region without copying it, if the field holds its values and has that region.
    pub fn view(&self, region: &Region) -> Option<View<'_>> {
        let values = self.source.in_memory()?;
        if !region.is_within(&self.shape) {
            return None;
        }
        Some(values.view().region(region))
    }

    /// Where the values of `region` come from, through any slices, steps and joins.
    pub fn origin(&self, region: &Region) -> Origin {
        self.source.passes_on(region).unwrap_or_else(|| Origin {
            source: self.source.clone(),
            region: region.clone(),
        })
    }

    /// Whether its values are [costly](crate::Source::is_costly) to read, as those of Dask are.
    pub fn is_costly(&self) -> bool {
        let whole = Region::whole(&self.shape);
        !whole.is_empty() && self.origin(&whole).source.is_costly()
    }

    /// The same field with its values in memory, for reading them more than once. Of a refined
    /// variable, only the leaves are kept.
    pub fn loaded(&self) -> Result<Self> {
        if let Placement::Refined(variable) = &self.placement {
            return Ok(self.showing(variable.loaded()?));
        }
        let mut values = Array::default();
        self.read_reusing(&Region::whole(&self.shape), &mut values)?;
        Ok(self.with_source(values))
    }

    /// Refuses an output that does not have the field's type, and this `shape`.
    pub(super) fn check_output(&self, output: &Layout, shape: &[usize]) -> Result<()> {
        self.check_type(output.data_type)?;
        ensure!(
            output.shape == shape,
            Usage,
            "the output has shape {:?}, not {shape:?}",
            output.shape
        );
        Ok(())
    }

    pub(super) fn check_type(&self, wanted: DataType) -> Result<()> {
        ensure!(
            wanted == self.data_type,
            Usage,
            "{} holds {}, not {wanted}",
            self.name,
            self.data_type
        );
        Ok(())
    }

    /// Refuses a region that is not within the field.
    pub(super) fn check_region(&self, region: &Region) -> Result<()> {
        ensure!(
            region.is_within(&self.shape),
            OutOfRange,
            "{:?} values from {:?} are outside {} of shape {:?}",
            region.shape,
            region.start,
            self.name,
            self.shape
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use fieldpack_runtime::ErrorKind;

    use super::*;
    use crate::testing::Counting;

    fn counting() -> Counting {
        Counting::new(&[3, 4], &[1, 1], &[1, 0])
    }

    #[test]
    fn a_wrong_or_empty_request_never_reaches_the_source() {
        let source = counting();
        let field = source.field();
        let outside = field.read(&Region::from_iter([0..3, 2..5])).unwrap_err();
        assert_eq!(outside.kind(), ErrorKind::OutOfRange);
        assert!(field.read(&Region::whole(&[3])).is_err());

        let whole = Region::whole(&[3, 4]);
        let refusal = |data_type, shape: &[usize]| {
            let mut output = Array::zeros(data_type, shape).unwrap();
            let outcome = field.read_into(&whole, &mut output.view_mut());
            outcome.unwrap_err().to_string()
        };
        let wrong_type = refusal(DataType::F32, &[3, 4]);
        assert_eq!(wrong_type, "counting holds uint32, not float32");
        let wrong_shape = refusal(DataType::U32, &[4, 3]);
        assert_eq!(wrong_shape, "the output has shape [4, 3], not [3, 4]");

        let empty = field.read(&Region::from_iter([3..3, 0..4])).unwrap();
        assert_eq!(empty.shape(), [0, 4]);
        assert!(source.reads().is_empty());
    }

    #[test]
    fn typed_values_are_in_c_order_and_only_of_the_right_type() {
        let field = counting().field();
        let region = Region::from_iter([1..3, 0..2]);
        assert_eq!(field.read_values::<u32>(&region), Ok(vec![4, 5, 8, 9]));
        assert_eq!(
            field.read_values::<u32>(&Region::whole(&[0, 4])),
            Ok(vec![])
        );
        assert!(field.read_values::<u32>(&Region::whole(&[4, 4])).is_err());

        let error = field.read_all_values::<f32>().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Usage);
        let expected = "counting: the values are uint32, not float32";
        assert_eq!(error.to_string(), expected);
    }

    #[test]
    fn a_complex_number_is_read_as_its_two_parts() {
        let mut array = Array::zeros(DataType::Complex64, &[2]).unwrap();
        array.values_mut().copy_from_slice(&[1f32, 2.0, 3.0, 4.0]);
        let second = Field::from_array("wave", array).slab(1).unwrap();
        assert_eq!(second.read_all_values::<f32>(), Ok(vec![3.0, 4.0]));
        assert!(second.read_all_values::<f64>().is_err());
    }

    #[test]
    fn a_field_that_is_too_large_for_memory_is_an_error() {
        let field = Counting::new(&[1 << 57], &[1], &[0]).field();
        let error = field.read_all_values::<u32>().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::OutOfMemory);
    }

    #[test]
    fn a_reused_array_has_the_order_of_the_source() {
        let field = counting().field();
        let region = Region::from_iter([1..3, 0..2]);
        assert_eq!(field.read(&region).unwrap().values::<u32>(), [4, 5, 8, 9]);

        let mut array = Array::default();
        field.read_reusing(&region, &mut array).unwrap();
        assert_eq!(array.values::<u32>(), [4, 8, 5, 9]);
    }

    #[test]
    fn a_loaded_field_is_read_once_and_can_be_borrowed() {
        let source = counting();
        let region = Region::from_iter([2..3, 1..4]);
        assert!(source.field().view(&region).is_none());

        let loaded = source.field().loaded().unwrap();
        let borrowed = Array::copy_of(&loaded.view(&region).unwrap()).unwrap();
        assert_eq!(borrowed.values::<u32>(), [9, 10, 11]);
        assert!(loaded.view(&Region::whole(&[4, 4])).is_none());
        loaded.read_all().unwrap();
        assert_eq!(source.reads().len(), 1);
    }
}
