//! A variable that is read in small parts, until it is cheaper to hold all of it.
//!
//! A part of a store costs at least one whole chunk. So once as many parts have been read as the
//! variable has chunks, it is loaded. That takes at most about twice as long as the better of the
//! two ways, whether the paths turn out to reach a corner of the box or all of it.

use std::sync::atomic::{AtomicU64, Ordering};

use fieldpack_dataset::Field;
use fieldpack_runtime::{Lazy, Result};

/// The cells in a store's usual chunk.
const CHUNK_CELLS: u64 = 32 * 32 * 32;
/// So many parts are always read on their own, so that a short path holds nothing.
const MIN_PARTS: u64 = 4;
/// A larger variable is never loaded.
const MAX_HELD_BYTES: u64 = 256 << 20;

pub(crate) struct HeldIfBusy {
    field: Field,
    /// How many parts may be read before it is loaded.
    allowance: u64,
    parts_read: AtomicU64,
    loaded: Lazy<Field>,
}

impl HeldIfBusy {
    /// A derived variable is never loaded, since that may read far more than its own size.
    pub(crate) fn new(field: Field, is_derived: bool) -> Self {
        let size = field.stored_size();
        let cell_size = (field.components() * field.data_type().size()) as u64;
        let allowance = if size <= MAX_HELD_BYTES && !is_derived {
            MIN_PARTS.max(size / (cell_size * CHUNK_CELLS))
        } else {
            u64::MAX
        };
        Self {
            field,
            allowance,
            parts_read: AtomicU64::new(0),
            loaded: Lazy::default(),
        }
    }

    /// The field from which to read the next part.
    pub(crate) fn for_one_part(&self) -> Result<&Field> {
        if self.parts_read.fetch_add(1, Ordering::Relaxed) < self.allowance {
            return Ok(&self.field);
        }
        self.loaded.get_or_make(|| self.field.loaded())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{sampled, unit_grid};

    #[test]
    fn a_variable_is_loaded_after_as_many_parts_as_it_has_chunks() {
        let field = sampled("b", unit_grid([64, 96, 32]), |point| point);
        assert_eq!(HeldIfBusy::new(field.clone(), true).allowance, u64::MAX);
        let held = HeldIfBusy::new(field, false);
        for _ in 0..6 {
            held.for_one_part().unwrap();
        }
        assert!(held.loaded.get().is_none());
        held.for_one_part().unwrap();
        assert!(held.loaded.get().is_some());
    }
}
