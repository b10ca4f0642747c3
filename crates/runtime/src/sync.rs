//! Sharing values between threads.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use crate::Result;

/// Locks `mutex`, even if a thread has panicked while holding it.
///
/// That panic reaches the caller anyway, and a second one here would only hide it.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A value that is made when it is first needed.
///
/// Unlike with a [`OnceLock`], making the value can fail and be tried again. Threads that ask while
/// one is making it wait for that one, so the work is not done twice.
pub struct Lazy<T> {
    value: OnceLock<T>,
    /// Held by the thread that is making the value.
    making: Mutex<()>,
}

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Self {
            value: OnceLock::new(),
            making: Mutex::new(()),
        }
    }
}

impl<T> Lazy<T> {
    /// The value, if it has been made.
    pub fn get(&self) -> Option<&T> {
        self.value.get()
    }

    /// The value, from `make` if there is none yet.
    pub fn get_or_make(&self, make: impl FnOnce() -> Result<T>) -> Result<&T> {
        if let Some(value) = self.get() {
            return Ok(value);
        }
        let _guard = lock(&self.making);
        // Another thread may have made it while this one waited for the lock.
        if let Some(value) = self.get() {
            return Ok(value);
        }
        let value = make()?;
        Ok(self.value.get_or_init(|| value))
    }
}

#[cfg(test)]
mod tests {
    use std::{
        sync::atomic::{AtomicUsize, Ordering},
        thread,
    };

    use super::*;
    use crate::error;

    #[test]
    fn a_failure_is_not_remembered_and_a_value_is() {
        let lazy = Lazy::default();
        assert!(lazy.get_or_make(|| Err(error!(Io, "not yet"))).is_err());
        assert_eq!(lazy.get(), None);
        assert_eq!(lazy.get_or_make(|| Ok(1)), Ok(&1));
        assert_eq!(lazy.get_or_make(|| Ok(2)), Ok(&1));
    }

    #[test]
    fn threads_that_ask_together_make_the_value_once() {
        let lazy = Lazy::default();
        let calls = AtomicUsize::new(0);
        let make = || {
            thread::yield_now();
            Ok(calls.fetch_add(1, Ordering::SeqCst))
        };
        thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| assert_eq!(lazy.get_or_make(make), Ok(&0)));
            }
        });
        assert_eq!(calls.into_inner(), 1);
    }
}
