//! Ctrl-C and a batch system's SIGTERM, which long work answers by cleaning up first.

use std::sync::{
    Arc, LazyLock,
    atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
};

use fieldpack::{Result, ensure};
use signal_hook::{
    consts::{SIGINT, SIGTERM},
    flag, low_level,
};

struct Signals {
    /// Whether a signal ends the process at once: outside long work, and the second time.
    is_fatal: Arc<AtomicBool>,
    /// The number of the signal that came, or 0.
    received: Arc<AtomicUsize>,
}

static SIGNALS: LazyLock<Signals> = LazyLock::new(|| {
    let signals = Signals {
        is_fatal: Arc::new(true.into()),
        received: Arc::default(),
    };
    for signal in [SIGINT, SIGTERM] {
        // If these fail, the signal only ends the process without cleaning up.
        _ = flag::register_conditional_default(signal, signals.is_fatal.clone());
        _ = flag::register_usize(signal, signals.received.clone(), signal as usize);
        _ = flag::register(signal, signals.is_fatal.clone());
    }
    signals
});

/// Runs `work`, which must call [`check`] now and then.
pub(crate) fn deferred<T>(work: impl FnOnce() -> T) -> T {
    SIGNALS.is_fatal.store(false, SeqCst);
    let outcome = work();
    SIGNALS.is_fatal.store(true, SeqCst);
    outcome
}

/// Fails if a signal has come.
pub(crate) fn check() -> Result<()> {
    ensure!(
        SIGNALS.received.load(SeqCst) == 0,
        Interrupted,
        "interrupted"
    );
    Ok(())
}

/// Ends the process by the signal that came, if one did, so that a shell's loop stops too.
pub(crate) fn pass_on() {
    let signal = SIGNALS.received.load(SeqCst);
    if signal != 0 {
        _ = low_level::emulate_default_handler(signal as i32);
    }
}
