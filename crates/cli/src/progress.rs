//! Progress on standard error: a bar on a terminal, and elsewhere a line now and then.

use std::{
    io::{self, IsTerminal, Write},
    time::{Duration, Instant},
};

use fieldpack::{Progress, Result};
use indicatif::{HumanDuration, ProgressBar, ProgressStyle};

use crate::interrupt;

/// Work that ends sooner than this shows no bar.
const BAR_AFTER: Duration = Duration::from_millis(500);
/// The first line of a log comes after this. Each wait is then twice the last, up to a limit.
const FIRST_LINE_AFTER: Duration = Duration::from_secs(5);
const LONGEST_WAIT: Duration = Duration::from_mins(1);

/// Runs `work`, and shows its progress if it is long. A signal stops it with an error.
pub(crate) fn with_progress<T>(work: impl FnOnce(Progress) -> Result<T>) -> Result<T> {
    interrupt::deferred(|| show_progress(work))
}

fn show_progress<T>(work: impl FnOnce(Progress) -> Result<T>) -> Result<T> {
    let start = Instant::now();
    if !io::stderr().is_terminal() {
        let mut log = Log::default();
        return work(&mut |done, total| {
            if let Some(line) = log.line(start.elapsed(), done, total) {
                // A log that cannot be written is no reason to give up hours of work.
                _ = writeln!(io::stderr(), "{line}");
            }
            interrupt::check()
        });
    }
    let mut bar = None;
    let outcome = work(&mut |done, total| {
        if start.elapsed() > BAR_AFTER {
            bar.get_or_insert_with(|| new_bar(total)).set_position(done);
        }
        interrupt::check()
    });
    if let Some(bar) = bar {
        bar.finish_and_clear();
    }
    outcome
}

fn new_bar(total: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%, {eta} left");
    ProgressBar::new(total).with_style(style.unwrap_or(ProgressStyle::default_bar()))
}

/// When a batch job's log gets its next line.
struct Log {
    due: Duration,
    wait: Duration,
}

impl Default for Log {
    fn default() -> Self {
        Self {
            due: FIRST_LINE_AFTER,
            wait: FIRST_LINE_AFTER,
        }
    }
}

impl Log {
    /// The line for `done` of `total`, if one is due.
    fn line(&mut self, elapsed: Duration, done: u64, total: u64) -> Option<String> {
        if elapsed < self.due || done == 0 || done >= total {
            return None;
        }
        self.wait = LONGEST_WAIT.min(2 * self.wait);
        self.due = elapsed + self.wait;
        let fraction = done as f64 / total as f64;
        let left =
            Duration::try_from_secs_f64(elapsed.as_secs_f64() * (1.0 / fraction - 1.0)).ok()?;
        Some(format!(
            "progress: {}% after {}, about {} left",
            (100.0 * fraction) as u32,
            HumanDuration(elapsed),
            HumanDuration(left)
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_starts_late_and_slows_to_a_line_a_minute() {
        let mut log = Log::default();
        let mut lines = Vec::new();
        for second in 0..=200 {
            let line = log.line(Duration::from_secs(second), second, 200);
            lines.extend(line.map(|line| (second, line)));
        }
        let seconds: Vec<u64> = lines.iter().map(|(second, _)| *second).collect();
        assert_eq!(seconds, [5, 15, 35, 75, 135, 195]);
        assert_eq!(
            lines[1].1,
            "progress: 7% after 15 seconds, about 3 minutes left"
        );
    }
}
