//! Fields of any size without values, for the tests of decisions that go by shapes alone.

use fieldpack_array::{DataType, Region, ViewMut};
use fieldpack_dataset::{Field, Source, Tiling};
use fieldpack_runtime::Result;

/// `f32` values, of which any can be fetched alone.
pub(crate) fn unread_field(shape: &[usize]) -> Field {
    chunked_field(shape, &vec![1; shape.len()])
}

/// `f32` values, which their source fetches in whole chunks.
pub(crate) fn chunked_field(shape: &[usize], chunk: &[usize]) -> Field {
    Field::new(
        "v",
        DataType::F32,
        shape,
        Unread {
            chunk: chunk.into(),
        },
    )
}

struct Unread {
    chunk: Vec<usize>,
}

impl Source for Unread {
    fn read(&self, _: &Region, _: &mut ViewMut) -> Result<()> {
        panic!("no values should be read");
    }

    fn tiling(&self) -> Option<Tiling> {
        Some(Tiling {
            granule: self.chunk.clone(),
            axes: (0..self.chunk.len()).collect(),
        })
    }
}
