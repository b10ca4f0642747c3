//! Packing and verifying.

use std::ffi::{c_char, c_void};

use fieldpack::{Dataset, Field, PackOptions, Result, View, silent};

use crate::{
    boundary::{fp_status, given, optional_text, path, slice, trusted},
    dataset::fp_dataset,
    types::fp_array,
};

/// The pointers must be as the header says.
pub(crate) unsafe fn pack(
    dataset: &Dataset,
    store: *const c_char,
    bound: *const c_char,
    overwrite: i32,
) -> Result<()> {
    // SAFETY: the caller vouches for both.
    let (store, bound) = unsafe { (path(store)?, optional_text(bound)?) };
    let options = PackOptions {
        bound: bound.unwrap_or("lossless").parse()?,
        overwrite: overwrite != 0,
        ..PackOptions::default()
    };
    fieldpack::pack(dataset, store, &options, &mut silent).map(drop)
}

/// Stores a dataset as Zarr. `bound` is null or "lossless", "abs:E", "rel-range:E", "rel-value:E",
/// "rate:B" or "precision:P". A store that exists is replaced only if `overwrite` is not 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_pack(
    dataset: Option<&fp_dataset>,
    store: *const c_char,
    bound: *const c_char,
    overwrite: i32,
) -> fp_status {
    trusted!({ pack(&given(dataset)?.0, store, bound, overwrite) })
}

/// As `fp_pack`, for one array in memory, which is stored under the name "data".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_pack_array(
    array: Option<&fp_array>,
    values: *const c_void,
    store: *const c_char,
    bound: *const c_char,
    overwrite: i32,
) -> fp_status {
    trusted!({
        let (layout, size) = given(array)?.layout(values)?;
        // The view claims to live for ever, but the dataset that holds it ends with this call.
        let field = Field::new(
            "data",
            layout.data_type,
            &layout.shape.clone(),
            View::new(slice(values.cast(), size)?, layout),
        );
        pack(
            &Dataset::of("the array", "memory", field),
            store,
            bound,
            overwrite,
        )
    })
}

/// Checks every chunk of a store and, unless `source` is null, every value against that.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_verify(store: *const c_char, source: Option<&fp_dataset>) -> fp_status {
    trusted!({
        fieldpack::verify(path(store)?, source.map(|source| &*source.0), &mut silent).map(drop)
    })
}
