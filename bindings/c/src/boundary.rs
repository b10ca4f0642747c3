//! What every function does at the boundary: pointers become references, and failures statuses.

use std::{
    cell::RefCell,
    ffi::{CStr, CString, OsStr, c_char},
    os::unix::ffi::OsStrExt,
    panic::{AssertUnwindSafe, catch_unwind},
    path::PathBuf,
};

use fieldpack::{ErrorKind, Result, ensure, error};

/// `FP_OK`, or why a call failed.
pub type fp_status = i32;
/// Success.
pub const FP_OK: fp_status = 0;
/// The call is wrong: a null pointer, a buffer that is too small, or a bad option.
pub const FP_USAGE: fp_status = 1;
/// A file or store does not exist.
pub const FP_NOT_FOUND: fp_status = 2;
/// The output exists, and may not be replaced.
pub const FP_EXISTS: fp_status = 3;
/// The system refused to read or write.
pub const FP_IO: fp_status = 4;
/// The input is damaged, unfinished or inconsistent.
pub const FP_DAMAGED: fp_status = 5;
/// The input has a feature or a size that fieldpack does not handle.
pub const FP_UNSUPPORTED: fp_status = 6;
/// There is no such variable, parameter, population or cell.
pub const FP_UNKNOWN_NAME: fp_status = 7;
/// An index or a point is outside the data.
pub const FP_OUT_OF_RANGE: fp_status = 8;
/// The result does not fit in memory.
pub const FP_OUT_OF_MEMORY: fp_status = 9;
/// A fault in fieldpack itself.
pub const FP_INTERNAL: fp_status = 10;
/// There is no GPU, or it has failed.
pub const FP_DEVICE: fp_status = 11;

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// The message of this thread's latest failure. It is valid until the thread's next one.
#[unsafe(no_mangle)]
pub extern "C" fn fp_last_error() -> *const c_char {
    LAST_ERROR.with_borrow(|message| message.as_ptr())
}

pub(crate) fn status(work: impl FnOnce() -> Result<()>) -> fp_status {
    let (status, message) = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(())) => return FP_OK,
        Ok(Err(error)) => {
            let status = match error.kind() {
                ErrorKind::Usage => FP_USAGE,
                ErrorKind::NotFound => FP_NOT_FOUND,
                ErrorKind::Exists => FP_EXISTS,
                ErrorKind::Damaged => FP_DAMAGED,
                ErrorKind::Unsupported => FP_UNSUPPORTED,
                ErrorKind::UnknownName => FP_UNKNOWN_NAME,
                ErrorKind::OutOfRange => FP_OUT_OF_RANGE,
                ErrorKind::OutOfMemory => FP_OUT_OF_MEMORY,
                ErrorKind::Device => FP_DEVICE,
                _ => FP_IO,
            };
            (status, error.to_string())
        }
        Err(_) => (FP_INTERNAL, "an internal error: please report it".into()),
    };
    LAST_ERROR.set(CString::new(message).unwrap_or_default());
    status
}

/// The status of a body that can use `?`, and may trust its pointers as the header says.
macro_rules! trusted {
    ($body:block) => {
        // SAFETY: the caller keeps the header's contract, so each pointer is null or valid.
        $crate::boundary::status(|| unsafe { $body })
    };
}
pub(crate) use trusted;

pub(crate) fn given<T>(pointer: Option<T>) -> Result<T> {
    pointer.ok_or_else(|| error!(Usage, "a pointer is null"))
}

/// Hands over a new handle. If there is none, the caller's is null.
pub(crate) fn hand_over<T>(
    handle: Option<&mut *mut T>,
    make: impl FnOnce() -> Result<T>,
) -> Result<()> {
    let handle = given(handle)?;
    *handle = std::ptr::null_mut();
    *handle = Box::into_raw(Box::new(make()?));
    Ok(())
}

/// The pointer must be null, or a string that ends in a zero and outlives `'a`.
pub(crate) unsafe fn optional_text<'a>(text: *const c_char) -> Result<Option<&'a str>> {
    // SAFETY: it is not null here, and the caller vouches for the rest.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_str());
    text.transpose()
        .map_err(|_| error!(Usage, "a name is not UTF-8"))
}

/// As [`optional_text`].
pub(crate) unsafe fn text<'a>(text: *const c_char) -> Result<&'a str> {
    // SAFETY: the caller vouches for it.
    given(unsafe { optional_text(text) }?)
}

/// As [`optional_text`].
pub(crate) unsafe fn path(path: *const c_char) -> Result<PathBuf> {
    // SAFETY: it is not null here, and the caller vouches for the rest.
    let path = given((!path.is_null()).then(|| unsafe { CStr::from_ptr(path) }))?;
    Ok(OsStr::from_bytes(path.to_bytes()).into())
}

fn check<T>(start: *const T, count: usize) -> Result<()> {
    ensure!(
        !start.is_null() && start.is_aligned(),
        Usage,
        "a buffer is null or not aligned"
    );
    ensure!(
        count.saturating_mul(size_of::<T>()) < 1 << 60,
        Usage,
        "a buffer's size is impossible"
    );
    Ok(())
}

/// The pointer must be null, or readable for `count` elements throughout `'a`.
pub(crate) unsafe fn slice<'a, T>(start: *const T, count: usize) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    check(start, count)?;
    // SAFETY: it was checked, and the caller vouches for the rest.
    Ok(unsafe { std::slice::from_raw_parts(start, count) })
}

/// The pointer must be null, or the only way to `count` writable elements throughout `'a`.
pub(crate) unsafe fn slice_mut<'a, T>(start: *mut T, count: usize) -> Result<&'a mut [T]> {
    if count == 0 {
        return Ok(&mut []);
    }
    check(start, count)?;
    // SAFETY: it was checked, and the caller vouches for the rest.
    Ok(unsafe { std::slice::from_raw_parts_mut(start, count) })
}

/// Reports how many `values` there are, and copies them unless the buffer is null. The buffer must
/// be as for [`slice_mut`].
pub(crate) unsafe fn copy_out<T: Copy>(
    values: &[T],
    buffer: *mut T,
    capacity: usize,
    count: Option<&mut usize>,
) -> Result<()> {
    count.into_iter().for_each(|count| *count = values.len());
    if !buffer.is_null() {
        ensure!(
            capacity >= values.len(),
            Usage,
            "the buffer has room for {capacity} elements, and needs {}",
            values.len()
        );
        // SAFETY: the caller vouches for at least this many.
        unsafe { slice_mut(buffer, values.len()) }?.copy_from_slice(values);
    }
    Ok(())
}

/// As [`copy_out`], with a zero at the end.
pub(crate) unsafe fn copy_text(
    text: &str,
    buffer: *mut c_char,
    capacity: usize,
    size: Option<&mut usize>,
) -> Result<()> {
    // SAFETY: the caller vouches for the buffer.
    unsafe {
        copy_out(
            &[text.as_bytes(), &[0]].concat(),
            buffer.cast(),
            capacity,
            size,
        )
    }
}
