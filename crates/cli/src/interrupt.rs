//! Ctrl-C and a batch system's SIGTERM, which long work answers by cleaning up first.
//!
//! A signal usually ends the process at once. Within [`deferred`] the first one is only noted:
//! [`check`] then fails, the work cleans up as after any error, and [`pass_on`] ends the process.

use std::sync::{
    Arc, LazyLock,
    atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
};

use fieldpack::{Result, support::ensure};
use signal_hook::{
    consts::{SIGINT, SIGTERM},
    flag, low_level,
};

static SIGNALS: LazyLock<Signals> = LazyLock::new(Signals::register);

/// What the signal handlers share with the program.
struct Signals {
    /// Whether a signal ends the process at once: outside long work, and the second time.
    is_fatal: Arc<AtomicBool>,
    /// The number of the signal that came, or 0.
    number: Arc<AtomicUsize>,
}

impl Signals {
    fn register() -> Self {
        let is_fatal = Arc::new(AtomicBool::new(true));
        let number = Arc::new(AtomicUsize::new(0));
        for signal in [SIGINT, SIGTERM] {
            // A signal does these in order: it ends the process if it is fatal, it is noted, and
            // it makes the next one fatal. If they cannot be registered, it only ends the process
            // without cleaning up.
            _ = flag::register_conditional_default(signal, is_fatal.clone());
            _ = flag::register_usize(signal, number.clone(), signal as usize);
            _ = flag::register(signal, is_fatal.clone());
        }
        Self { is_fatal, number }
    }

    fn received(&self) -> Option<i32> {
        match self.number.load(SeqCst) {
            0 => None,
            signal => Some(signal as i32),
        }
    }
}

/// Runs `work`, which a first signal does not end. It must call [`check`] now and then.
pub(crate) fn deferred<T>(work: impl FnOnce() -> T) -> T {
    SIGNALS.is_fatal.store(false, SeqCst);
    let outcome = work();
    SIGNALS.is_fatal.store(true, SeqCst);
    outcome
}

/// Fails if a signal has come.
pub(crate) fn check() -> Result<()> {
    ensure!(SIGNALS.received().is_none(), Interrupted, "interrupted");
    Ok(())
}

/// Ends the process by the signal that came, if one did, so that a shell's loop stops too.
pub(crate) fn pass_on() {
    if let Some(signal) = SIGNALS.received() {
        _ = low_level::emulate_default_handler(signal);
    }
}
