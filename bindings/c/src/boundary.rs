//! What every function does at the boundary: pointers become references, and failures statuses.

use std::{
    cell::RefCell,
    ffi::{CStr, CString, OsStr, c_char},
    io::{self, Write},
    os::unix::ffi::OsStrExt,
    panic::{AssertUnwindSafe, catch_unwind},
    path::PathBuf,
};

use fieldpack::{
    ErrorKind, Result,
    options::Options,
    support::{ensure, error},
};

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

/// Does `work`, and turns its error or its panic into a status and the thread's message.
pub(crate) fn status(work: impl FnOnce() -> Result<()>) -> fp_status {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(())) => FP_OK,
        Ok(Err(error)) => {
            set_last_error(&error.to_string());
            status_of(error.kind())
        }
        Err(_) => {
            set_last_error("an internal error: please report it");
            FP_INTERNAL
        }
    }
}

fn set_last_error(message: &str) {
    LAST_ERROR.set(CString::new(message).unwrap_or_default());
}

fn status_of(kind: ErrorKind) -> fp_status {
    match kind {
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
    }
}

/// The status of a body that can use `?`, and may trust its pointers as the header says.
macro_rules! trusted {
    ($body:block) => {
        // SAFETY: the caller keeps the header's contract, so each pointer is null or valid.
        $crate::boundary::status(|| unsafe { $body })
    };
}
pub(crate) use trusted;

/// Writes each warning to the standard error. A status has no room for them, and a caller who did
/// not know to ask would miss that a bound erases a variable.
pub(crate) fn warn(warnings: &[String]) {
    for warning in warnings {
        let line = warning.replace(char::is_control, " ");
        // The work is done, so a closed stream is no reason to fail.
        _ = writeln!(io::stderr(), "fieldpack: warning: {line}");
    }
}

/// Refuses a null pointer, which arrives as `None`.
pub(crate) fn given<T>(pointer: Option<T>) -> Result<T> {
    pointer.ok_or_else(|| error!(Usage, "a pointer is null"))
}

/// Gives the caller a new handle to what `make` returns. If that fails, the handle is null.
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
unsafe fn optional_c_string<'a>(start: *const c_char) -> Option<&'a CStr> {
    if start.is_null() {
        return None;
    }
    // SAFETY: it is not null, and the caller vouches for the rest.
    Some(unsafe { CStr::from_ptr(start) })
}

/// A UTF-8 string, or `None` for null. The pointer must be as for [`optional_c_string`].
pub(crate) unsafe fn optional_text<'a>(start: *const c_char) -> Result<Option<&'a str>> {
    // SAFETY: the caller vouches for it.
    let Some(string) = (unsafe { optional_c_string(start) }) else {
        return Ok(None);
    };
    match string.to_str() {
        Ok(text) => Ok(Some(text)),
        Err(_) => Err(error!(Usage, "a name is not UTF-8")),
    }
}

/// A UTF-8 string. The pointer must be as for [`optional_c_string`].
pub(crate) unsafe fn text<'a>(start: *const c_char) -> Result<&'a str> {
    // SAFETY: the caller vouches for it.
    given(unsafe { optional_text(start) }?)
}

/// A path in any encoding. The pointer must be as for [`optional_c_string`].
pub(crate) unsafe fn path(start: *const c_char) -> Result<PathBuf> {
    // SAFETY: the caller vouches for it.
    let string = given(unsafe { optional_c_string(start) })?;
    Ok(OsStr::from_bytes(string.to_bytes()).into())
}

/// The options that a list of settings gives. The list must be null, or strings followed by a null.
pub(crate) unsafe fn parse_options<T: Options>(list: *const *const c_char) -> Result<T> {
    // SAFETY: the contract is the same.
    T::from_settings(unsafe { texts(list) }?)
}

/// The strings of a list, which must be null, or strings that outlive `'a` followed by a null.
pub(crate) unsafe fn texts<'a>(list: *const *const c_char) -> Result<Vec<&'a str>> {
    let mut texts = Vec::new();
    if list.is_null() {
        return Ok(texts);
    }
    // SAFETY: the caller vouches for each entry up to the first null one, where this stops.
    while let Some(text) = unsafe { optional_text(*list.add(texts.len())) }? {
        texts.push(text);
    }
    Ok(texts)
}

fn check_buffer<T>(start: *const T, count: usize) -> Result<()> {
    const MAX_BYTES: usize = 1 << 60;
    let is_usable = !start.is_null() && start.is_aligned();
    ensure!(is_usable, Usage, "a buffer is null or not aligned");
    let size = count.saturating_mul(size_of::<T>());
    ensure!(size < MAX_BYTES, Usage, "a buffer's size is impossible");
    Ok(())
}

/// The pointer must be null, or readable for `count` elements throughout `'a`.
pub(crate) unsafe fn slice<'a, T>(start: *const T, count: usize) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    check_buffer(start, count)?;
    // SAFETY: it was checked, and the caller vouches for the rest.
    Ok(unsafe { std::slice::from_raw_parts(start, count) })
}

/// The pointer must be null, or the only way to `count` writable elements throughout `'a`.
pub(crate) unsafe fn slice_mut<'a, T>(start: *mut T, count: usize) -> Result<&'a mut [T]> {
    if count == 0 {
        return Ok(&mut []);
    }
    check_buffer(start, count)?;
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
    if let Some(count) = count {
        *count = values.len();
    }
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
    let terminated = [text.as_bytes(), &[0]].concat();
    // SAFETY: the caller vouches for the buffer.
    unsafe { copy_out(&terminated, buffer.cast(), capacity, size) }
}

#[cfg(test)]
mod tests {
    use std::ptr::{null, null_mut};

    use fieldpack::{Bound, PackOptions};

    use super::*;

    fn last_error() -> String {
        LAST_ERROR.with_borrow(|message| message.to_string_lossy().into_owned())
    }

    #[test]
    fn errors_and_panics_become_statuses() {
        assert_eq!(status(|| Err(error!(Damaged, "torn\0"))), FP_DAMAGED);
        assert_eq!(last_error(), "torn\\u{0}");
        assert_eq!(status(|| panic!("on purpose")), FP_INTERNAL);
        assert_eq!(status(|| Ok(())), FP_OK);
        assert!(last_error().contains("internal"));
    }

    #[test]
    fn a_text_is_measured_and_never_overruns_its_buffer() {
        let mut size = 0;
        let mut buffer = [1; 4];
        // SAFETY: each buffer is null, or has the room that is claimed.
        unsafe {
            copy_text("abc", null_mut(), 0, Some(&mut size)).unwrap();
            assert!(copy_text("abc", buffer.as_mut_ptr(), 3, None).is_err());
            assert_eq!(buffer, [1; 4]);
            copy_text("abc", buffer.as_mut_ptr(), 4, None).unwrap();
        }
        assert_eq!(size, 4);
        assert_eq!(buffer, [97, 98, 99, 0]);
    }

    #[test]
    fn a_list_of_options_ends_at_its_null() {
        let list = [c"abs=2".as_ptr(), null(), c"overwrite".as_ptr()];
        // SAFETY: the list has a null entry.
        let options: PackOptions = unsafe { parse_options(list.as_ptr()) }.unwrap();
        assert_eq!(options.bound, Bound::Abs(2.0));
        assert!(!options.overwrite);
    }
}
