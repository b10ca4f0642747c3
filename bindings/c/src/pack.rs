//! Packing, verifying and unpacking.

use std::{
    ffi::{c_char, c_void},
    ptr::null,
};

use fieldpack::{
    Dataset, PackOptions, Result, Verified, VerifyOptions, silent, support::nearest_name,
};

use crate::{
    boundary::{
        fp_status, given, optional_text, parse_options, path, slice_mut, texts, trusted, warn,
    },
    dataset::fp_dataset,
    types::{fp_array, view},
};

/// The options of the calls that take only a bound. `bound` must be null, or a string.
pub(crate) unsafe fn bound_options(bound: *const c_char, overwrite: i32) -> Result<PackOptions> {
    // SAFETY: the caller vouches for it.
    let bound = unsafe { optional_text(bound) }?;
    Ok(PackOptions {
        bound: bound.unwrap_or("lossless").parse()?,
        overwrite: overwrite != 0,
        ..PackOptions::default()
    })
}

/// `store` must be null, or a string.
pub(crate) unsafe fn pack(
    dataset: &Dataset,
    store: *const c_char,
    options: &PackOptions,
) -> Result<()> {
    // SAFETY: the caller vouches for it.
    let store = unsafe { path(store) }?;
    let packed = fieldpack::pack(dataset, store, options, &mut silent)?;
    warn(&packed.warnings);
    Ok(())
}

/// `values` must be null or hold `array`, and `store` must be null or a string.
unsafe fn pack_array(
    array: &fp_array,
    values: *const c_void,
    store: *const c_char,
    options: &PackOptions,
) -> Result<()> {
    let layout = array.layout(values)?;
    // SAFETY: the caller vouches for the values.
    let values = unsafe { view(values, layout) }?;
    // SAFETY: the caller vouches for the name.
    let store = unsafe { path(store) }?;
    let packed = fieldpack::pack_array(values, store, options, &mut silent)?;
    warn(&packed.warnings);
    Ok(())
}

/// Stores a dataset as Zarr. `bound` is null or "lossless", "abs:E", "rel-range:E", "rel-value:E",
/// "rel-value:E,floor:F", "rate:B" or "precision:P". A store that exists is replaced only if
/// `overwrite` is not 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_pack(
    dataset: Option<&fp_dataset>,
    store: *const c_char,
    bound: *const c_char,
    overwrite: i32,
) -> fp_status {
    trusted!({ pack(given(dataset)?, store, &bound_options(bound, overwrite)?) })
}

/// Stores a dataset as Zarr, with any options of `fieldpack pack`, as in
/// `{"rel-value=1e-3", "skip=fg_e", "threads=4", "overwrite", NULL}`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_pack_with(
    dataset: Option<&fp_dataset>,
    store: *const c_char,
    options: *const *const c_char,
) -> fp_status {
    trusted!({ pack(given(dataset)?, store, &parse_options(options)?) })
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
        let options = bound_options(bound, overwrite)?;
        pack_array(given(array)?, values, store, &options)
    })
}

/// As `fp_pack_with`, for one array in memory, which is stored under the name "data".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_pack_array_with(
    array: Option<&fp_array>,
    values: *const c_void,
    store: *const c_char,
    options: *const *const c_char,
) -> fp_status {
    trusted!({ pack_array(given(array)?, values, store, &parse_options(options)?) })
}

/// Writes a dataset as the kind of file that `output` ends in, with any options of
/// `fieldpack unpack`, as in `{"step=42", "overwrite", NULL}`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_unpack(
    dataset: Option<&fp_dataset>,
    output: *const c_char,
    options: *const *const c_char,
) -> fp_status {
    trusted!({
        let unpacked = fieldpack::unpack_dataset(
            given(dataset)?,
            path(output)?,
            &parse_options(options)?,
            &mut silent,
        )?;
        warn(&unpacked.warnings);
        Ok(())
    })
}

/// Checks every byte of a store. Unless `source` is null, also checks that nothing of that is
/// missing, and that every value is within its bound.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_verify(store: *const c_char, source: Option<&fp_dataset>) -> fp_status {
    // SAFETY: the contract is the same, and the options may be null.
    unsafe { fp_verify_with(store, source, null()) }
}

/// As `fp_verify`, with options of `fieldpack verify`, as in `{"skip=fg_e", NULL}`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_verify_with(
    store: *const c_char,
    source: Option<&fp_dataset>,
    options: *const *const c_char,
) -> fp_status {
    trusted!({
        let source: Option<&Dataset> = source.map(|source| &**source);
        let options = parse_options(options)?;
        let verified = fieldpack::verify_with(path(store)?, source, &options, &mut silent)?;
        warn(&verified.warnings);
        Ok(())
    })
}

/// The errors of a variable's ordinary values. A gradient is a difference between neighbours.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct fp_error_stats {
    /// The largest error.
    pub max_error: f64,
    /// The root of the mean square error.
    pub rms_error: f64,
    /// The mean error.
    pub bias: f64,
    /// The RMS error of the gradient over the RMS gradient.
    pub gradient_rms: f64,
    /// The median of the gradient's error over the gradient at the same place. It is at most 1.
    pub gradient_median: f64,
    /// The 90th percentile of the same.
    pub gradient_p90: f64,
}

/// As `fp_verify_with`, and gives the figures of `fieldpack verify --stats`. `variables` are names
/// followed by a null, and `stats` has room for as many.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_verify_stats(
    store: *const c_char,
    source: Option<&fp_dataset>,
    options: *const *const c_char,
    variables: *const *const c_char,
    stats: *mut fp_error_stats,
) -> fp_status {
    trusted!({
        let source: &Dataset = given(source)?;
        let options = VerifyOptions {
            stats: true,
            ..parse_options(options)?
        };
        let names = texts(variables)?;
        let stats = slice_mut(stats, names.len())?;
        let verified = fieldpack::verify_with(path(store)?, Some(source), &options, &mut silent)?;
        warn(&verified.warnings);
        for (name, stats) in names.into_iter().zip(stats) {
            *stats = stats_of(&verified, name)?;
        }
        Ok(())
    })
}

fn stats_of(verified: &Verified, name: &str) -> Result<fp_error_stats> {
    let compared = &verified.compared;
    let Some(variable) = compared.iter().find(|variable| variable.name == name) else {
        let known = compared.iter().map(|variable| variable.name.as_str());
        return Err(nearest_name("compared variable", name, known));
    };
    let stats = variable.stats.unwrap_or_default();
    Ok(fp_error_stats {
        max_error: stats.max_error,
        rms_error: stats.rms_error,
        bias: stats.bias,
        gradient_rms: stats.gradient_rms,
        gradient_median: stats.gradient_median,
        gradient_p90: stats.gradient_p90,
    })
}
