//! Tells a pack that is still running from the leftovers of one that was killed.
//!
//! Locks of the file system will not do: many clusters have none, or have them only within a node,
//! and S3 has none at all. So a run names what it holds after its host and its process.

use std::{
    fs, process,
    sync::{Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, Instant, SystemTime},
};

use fieldpack_runtime::Result;
use rustix::{
    io::Errno,
    process::{Pid, test_kill_process},
};

/// How each run's name begins.
pub(crate) const PREFIX: &str = "run-";
/// A run on another host that has shown no sign of life for so long is taken to have ended.
const PATIENCE: Duration = Duration::from_mins(1);
const POLLING_INTERVAL: Duration = Duration::from_millis(250);

/// The names of this process's runs.
static UNDER_WAY: Mutex<Vec<String>> = Mutex::new(Vec::new());

fn under_way() -> MutexGuard<'static, Vec<String>> {
    UNDER_WAY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A run of this process. It has ended once this is dropped.
pub(crate) struct Run {
    /// `run-HOST-PROCESS-START-RANDOM`.
    pub name: String,
}

impl Run {
    pub(crate) fn begin() -> Self {
        let process = process::id();
        let start = start_time(process).unwrap_or_default();
        let name = format!(
            "{PREFIX}{}-{process}-{start}-{:08x}",
            this_host(),
            fastrand::u32(..)
        );
        under_way().push(name.clone());
        Self { name }
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        under_way().retain(|name| *name != self.name);
    }
}

/// The name of this host, with nothing in it that could pass for a separator.
fn this_host() -> String {
    let system = rustix::system::uname();
    let name = system.nodename().to_string_lossy();
    name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_")
}

/// When a process began, which tells it from a later one with its number. Only Linux says. One that
/// has ended, and waits for its parent to notice, has an empty time.
fn start_time(process: u32) -> Option<String> {
    // Fields as proc(5) numbers them. The state is the first after the program's name.
    const STATE_FIELD: usize = 3;
    const START_TIME_FIELD: usize = 22;
    const ZOMBIE: &str = "Z";
    let status = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    let (_, after_name) = status.rsplit_once(')')?;
    let fields: Vec<&str> = after_name.split_whitespace().collect();
    if *fields.first()? == ZOMBIE {
        return Some(String::new());
    }
    fields
        .get(START_TIME_FIELD - STATE_FIELD)
        .map(|&time| time.to_owned())
}

/// Whether the run of this name is still going, or `None` if it is not of this host.
pub(crate) fn is_running_here(name: &str) -> Option<bool> {
    let parts: Vec<&str> = name.strip_prefix(PREFIX)?.split('-').collect();
    let [host, process, start, _random] = parts[..] else {
        return None;
    };
    let process: u32 = process.parse().ok()?;
    if host != this_host() {
        return None;
    }
    if process == process::id() {
        return Some(under_way().iter().any(|running| running == name));
    }
    let exists = test_kill_process(Pid::from_raw(process as i32)?) != Err(Errno::SRCH);
    Some(exists && start_time(process).is_none_or(|current| current == start))
}

/// Whether the run of this name is still going. One on another host is watched for up to a minute.
///
/// `last_sign` gives the time at which the run last changed what it holds, or `None` if that is
/// gone.
pub(crate) fn is_running(
    name: &str,
    last_sign: impl Fn() -> Result<Option<SystemTime>>,
) -> Result<bool> {
    if let Some(is_running) = is_running_here(name) {
        return Ok(is_running);
    }
    let Some(first_sign) = last_sign()? else {
        return Ok(false);
    };
    let silence = first_sign.elapsed().unwrap_or_default();
    let deadline = Instant::now() + PATIENCE.saturating_sub(silence);
    while Instant::now() < deadline {
        thread::sleep(POLLING_INTERVAL);
        match last_sign()? {
            None => return Ok(false),
            Some(sign) if sign != first_sign => return Ok(true),
            Some(_) => {}
        }
    }
    Ok(false)
}

/// What messages call the run of this name, such as `process 1234 on node7`.
pub(crate) fn describe(name: &str) -> String {
    let mut parts = name.split('-').skip(1);
    let host = parts.next().unwrap_or_default();
    let process = parts.next().unwrap_or_default();
    format!("process {process} on {host}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_of_this_process_ends_when_it_is_dropped() {
        let run = Run::begin();
        let name = run.name.clone();
        assert_eq!(is_running_here(&name), Some(true));
        drop(run);
        assert_eq!(is_running_here(&name), Some(false));
    }

    #[test]
    fn a_run_on_another_host_is_judged_by_its_signs_of_life() {
        let name = "run-another_host-12-1-0";
        assert_eq!(describe(name), "process 12 on another_host");
        assert_eq!(is_running_here(name), None);
        assert_eq!(is_running(name, || Ok(None)), Ok(false));
        assert_eq!(
            is_running(name, || Ok(Some(SystemTime::UNIX_EPOCH))),
            Ok(false)
        );
        assert_eq!(is_running(name, || Ok(Some(SystemTime::now()))), Ok(true));
    }
}
