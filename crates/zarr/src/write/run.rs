//! Tells a pack that is still running from the leftovers of one that was killed.
//!
//! Locks of the file system will not do: many clusters have none, or have them only within a node,
//! and S3 has none at all. So a run names what it holds after its host and its process.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant, SystemTime},
};

use fieldpack_runtime::Result;
use rustix::process::{Pid, test_kill_process};

/// How each run's name begins.
pub(crate) const PREFIX: &str = "run-";
/// A run on another host that has shown no sign of life for so long is taken to have ended.
const PATIENCE: Duration = Duration::from_mins(1);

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
    pub(crate) fn new() -> Self {
        let process = std::process::id();
        let start = start_time(process).unwrap_or_default();
        let name = format!(
            "{PREFIX}{}-{process}-{start}-{:08x}",
            host(),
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

fn host() -> String {
    let system = rustix::system::uname();
    system
        .nodename()
        .to_string_lossy()
        .replace(|letter: char| !letter.is_ascii_alphanumeric(), "_")
}

/// When a process began, which tells it from a later one with its number. Only Linux says. One that
/// has ended, and waits for its parent to notice, has an empty time.
fn start_time(process: u32) -> Option<String> {
    let status = std::fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    // The fields after the program's name begin with the third, and the time is the 22nd.
    let fields: Vec<&str> = status.rsplit_once(')')?.1.split_whitespace().collect();
    Some(if *fields.first()? == "Z" {
        String::new()
    } else {
        (*fields.get(19)?).to_owned()
    })
}

/// Whether the run of this name is still going, if it is of this host.
pub(crate) fn is_running_here(name: &str) -> Option<bool> {
    let parts: Vec<&str> = name.strip_prefix(PREFIX)?.split('-').collect();
    let &[own_host, process, start, _] = &parts[..] else {
        return None;
    };
    let process: u32 = process.parse().ok().filter(|_| own_host == host())?;
    if process == std::process::id() {
        return Some(under_way().iter().any(|running| running == name));
    }
    let exists = test_kill_process(Pid::from_raw(process as i32)?) != Err(rustix::io::Errno::SRCH);
    Some(exists && start_time(process).is_none_or(|now| now == start))
}

/// Whether the run of this name is still going. One on another host is watched for up to a minute.
///
/// `last_sign` gives the time at which it last changed what it holds, or `None` if that is gone.
pub(crate) fn is_running(
    name: &str,
    last_sign: impl Fn() -> Result<Option<SystemTime>>,
) -> Result<bool> {
    if let Some(is_running) = is_running_here(name) {
        return Ok(is_running);
    }
    let Some(first) = last_sign()? else {
        return Ok(false);
    };
    let deadline = Instant::now() + PATIENCE.saturating_sub(first.elapsed().unwrap_or_default());
    while Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(250));
        match last_sign()? {
            None => break,
            Some(latest) if latest != first => return Ok(true),
            Some(_) => {}
        }
    }
    Ok(false)
}

/// Such as `process 1234 on node7`.
pub(crate) fn describe(name: &str) -> String {
    let mut parts = name.split('-').skip(1);
    let host = parts.next().unwrap_or_default();
    format!("process {} on {host}", parts.next().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_of_this_process_ends_when_it_is_dropped() {
        let run = Run::new();
        let name = run.name.clone();
        assert_eq!(is_running_here(&name), Some(true));
        drop(run);
        assert_eq!(is_running_here(&name), Some(false));
    }

    #[test]
    fn a_run_on_another_host_is_judged_by_its_signs_of_life() {
        let name = "run-another_host-1-1-0";
        assert_eq!(is_running_here(name), None);
        assert_eq!(
            is_running(name, || Ok(Some(SystemTime::UNIX_EPOCH))),
            Ok(false)
        );
        assert_eq!(is_running(name, || Ok(Some(SystemTime::now()))), Ok(true));
    }
}
