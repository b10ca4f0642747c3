//! Running the library without the GIL, and its errors as exceptions.

use std::{
    error::Error as _,
    num::NonZero,
    time::{Duration, Instant},
};

use fieldpack::{Error, ErrorKind, Result};
use pyo3::{exceptions as builtin, import_exception, prelude::*};

import_exception!(fieldpack.errors, DamagedError);
import_exception!(fieldpack.errors, OutOfRangeError);
import_exception!(fieldpack.errors, UnknownNameError);

/// Taking the GIL can wait for another thread, so signals are not looked for more often.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// Stops the library's work, so that `exception` comes out of it.
pub(crate) fn pass_through(exception: PyErr) -> Error {
    Error::wrapping(ErrorKind::Interrupted, exception)
}

/// The exception that a Python caller would expect for `error`.
pub(crate) fn exception(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    let source = error.source();
    if let Some(passed) = source.and_then(|source| source.downcast_ref::<PyErr>()) {
        return Python::attach(|py| passed.clone_ref(py));
    }
    let message = error.to_string();
    match error.kind() {
        ErrorKind::NotFound => builtin::PyFileNotFoundError::new_err(message),
        ErrorKind::Exists => builtin::PyFileExistsError::new_err(message),
        ErrorKind::Io => builtin::PyOSError::new_err(message),
        ErrorKind::Damaged => DamagedError::new_err(message),
        ErrorKind::UnknownName => UnknownNameError::new_err(message),
        ErrorKind::OutOfRange => OutOfRangeError::new_err(message),
        ErrorKind::OutOfMemory => builtin::PyMemoryError::new_err(message),
        ErrorKind::Device | ErrorKind::Interrupted => builtin::PyRuntimeError::new_err(message),
        _ => builtin::PyValueError::new_err(message),
    }
}

/// Does `work` with the GIL released.
pub(crate) fn released<T: Send>(
    py: Python,
    work: impl FnOnce() -> Result<T> + Send,
) -> PyResult<T> {
    py.detach(work).map_err(exception)
}

/// As [`released`], with a progress callback through which Ctrl-C stops the work.
pub(crate) fn interruptible<T: Send>(
    py: Python,
    threads: Option<NonZero<usize>>,
    work: impl FnOnce(fieldpack::Progress) -> Result<T> + Send,
) -> PyResult<T> {
    released(py, || {
        let mut last_check = Instant::now();
        let mut check_signals = |_, _| {
            if last_check.elapsed() < SIGNAL_INTERVAL {
                return Ok(());
            }
            last_check = Instant::now();
            Python::attach(|py| py.check_signals().map_err(pass_through))
        };
        fieldpack::with_threads(threads, || work(&mut check_signals))
    })
}
