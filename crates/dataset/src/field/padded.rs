//! A field in a larger shape.

use fieldpack_array::{Region, ViewMut, checked_len};
use fieldpack_runtime::Result;

use super::Field;
use crate::source::{Source, Tiling};

impl Field {
    /// It is the low corner of this `shape`, whose rest has the element with the bytes of `fill`.
    pub fn padded(self, shape: &[usize], fill: Vec<u8>) -> Result<Self> {
        if self.shape() == shape {
            return Ok(self);
        }
        checked_len(self.data_type(), shape)?;
        let source = Padded {
            written: self.clone(),
            fill,
        };
        Ok(self
            .variant(self.data_type(), shape, source)
            .with_dims(self.dims()))
    }
}

struct Padded {
    written: Field,
    fill: Vec<u8>,
}

impl Source for Padded {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let written = region.intersect(&Region::whole(self.written.shape()));
        if written != *region {
            output.fill(&self.fill);
        }
        if written.is_empty() {
            return Ok(());
        }
        self.written
            .read_into(&written, &mut output.region(&written.relative_to(region)))
    }

    fn tiling(&self) -> Option<Tiling> {
        Some(self.written.tiling())
    }
}
