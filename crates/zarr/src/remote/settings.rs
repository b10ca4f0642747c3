//! Our own settings for servers. Like those of S3, they come from the environment.

use std::{env, time::Duration};

use fieldpack_runtime::{Result, bail};

pub(super) const STALL_SECONDS: &str = "FIELDPACK_STALL_SECONDS";
pub(super) const FORBIDDEN_IS_MISSING: &str = "FIELDPACK_FORBIDDEN_IS_MISSING";

const DEFAULT_STALL: Duration = Duration::from_secs(30);
/// A day. Deadlines are multiples of the setting, and must not overflow.
const MAX_STALL_SECONDS: f64 = 86_400.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Settings {
    /// How long a server may be silent before a request is given up.
    pub stall: Duration,
    /// Whether the user vouches that the server answers 403 only for objects that do not exist.
    pub forbidden_is_missing: bool,
}

impl Settings {
    pub(super) fn from_environment() -> Result<Self> {
        Ok(Self {
            stall: stall()?,
            forbidden_is_missing: forbidden_is_missing()?,
        })
    }
}

fn stall() -> Result<Duration> {
    let Ok(text) = env::var(STALL_SECONDS) else {
        return Ok(DEFAULT_STALL);
    };
    match text.trim().parse::<f64>() {
        Ok(seconds) if seconds > 0.0 && seconds <= MAX_STALL_SECONDS => {
            Ok(Duration::from_secs_f64(seconds))
        }
        _ => bail!(
            Usage,
            "{STALL_SECONDS} is {text:?}: give a number above 0, and up to {MAX_STALL_SECONDS}"
        ),
    }
}

fn forbidden_is_missing() -> Result<bool> {
    let text = env::var(FORBIDDEN_IS_MISSING).unwrap_or_default();
    match text.trim().to_lowercase().as_str() {
        "true" | "1" => Ok(true),
        "false" | "0" | "" => Ok(false),
        _ => bail!(
            Usage,
            "{FORBIDDEN_IS_MISSING} is {text:?}: give true or false"
        ),
    }
}
