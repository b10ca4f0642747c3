//! Tables that are computed as they are read, so that a mesh's lists are never whole in memory.

use std::{marker::PhantomData, ops::Range};

use fieldpack_array::{Element, Region, View, ViewMut};
use fieldpack_dataset::{Field, Source};
use fieldpack_runtime::Result;

/// A field of `[rows, columns]`. `list` gives the values of a range of rows, one row after another.
pub(super) fn computed_rows<T: Element>(
    name: &str,
    shape: [usize; 2],
    list: impl Fn(Range<usize>) -> Vec<T> + Send + Sync + 'static,
) -> Field {
    let source = Rows {
        columns: shape[1],
        list,
        element: PhantomData,
    };
    Field::new(name, T::TYPE, &shape, source)
}

struct Rows<T, List> {
    columns: usize,
    list: List,
    element: PhantomData<T>,
}

impl<T: Element, List: Fn(Range<usize>) -> Vec<T> + Send + Sync> Source for Rows<T, List> {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let row_count = region.shape[0];
        let values = (self.list)(region.range(0));
        let wanted = region.clone().with_range(0, 0..row_count);
        output.copy_from(&View::of(&values, &[row_count, self.columns])?.region(&wanted));
        Ok(())
    }
}

/// A kind of cell, as VTK knows it.
#[derive(Clone, Copy)]
pub(super) struct CellType {
    code: u8,
    pub corner_count: usize,
}

impl CellType {
    pub(super) const TRIANGLE: Self = Self {
        code: 5,
        corner_count: 3,
    };
    /// A box along the axes. Its corners are listed with x fastest.
    pub(super) const VOXEL: Self = Self {
        code: 11,
        corner_count: 8,
    };

    /// The type of each of so many cells.
    pub(super) fn types(self, cell_count: usize) -> Field {
        computed_rows("types", [cell_count, 1], move |cells| {
            vec![self.code; cells.len()]
        })
    }

    /// Where each cell's corners end in the list of all.
    pub(super) fn offsets(self, cell_count: usize) -> Field {
        let end_of = move |cell: usize| (cell + 1) * self.corner_count;
        let shape = [cell_count, 1];
        if self.suits_32_bits(cell_count) {
            computed_rows("offsets", shape, move |cells| {
                cells.map(|cell| end_of(cell) as i32).collect()
            })
        } else {
            computed_rows("offsets", shape, move |cells| {
                cells.map(|cell| end_of(cell) as i64).collect()
            })
        }
    }

    /// Whether an `i32` can count the corners of so many cells, and so their points too.
    pub(super) fn suits_32_bits(self, cell_count: usize) -> bool {
        i32::try_from(cell_count * self.corner_count).is_ok()
    }
}
