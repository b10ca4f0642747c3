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
/// The first line of a log comes after this. Each wait is then twice the last, up to [`MAX_WAIT`].
const FIRST_LINE_AFTER: Duration = Duration::from_secs(5);
const MAX_WAIT: Duration = Duration::from_mins(1);

/// Runs `work`, and shows its progress if it is long. A signal stops it with an error.
pub(crate) fn with_progress<T>(work: impl FnOnce(Progress) -> Result<T>) -> Result<T> {
    interrupt::deferred(|| {
        if io::stderr().is_terminal() {
            with_bar(work)
        } else {
            with_log(work)
        }
    })
}

fn with_bar<T>(work: impl FnOnce(Progress) -> Result<T>) -> Result<T> {
    let start = Instant::now();
    let mut bar = None;
    let outcome = work(&mut |done, total| {
        if start.elapsed() > BAR_AFTER {
            let bar = bar.get_or_insert_with(|| new_bar(total));
            bar.set_length(total);
            bar.set_position(done);
        }
        interrupt::check()
    });
    if let Some(bar) = bar {
        bar.finish_and_clear();
    }
    outcome
}

/// Makes room on a terminal for a line that is printed during the work. The bar then comes back.
pub(crate) fn clear_bar() {
    const ERASE_LINE: &str = "\r\x1b[2K";
    if io::stderr().is_terminal() {
        _ = write!(io::stderr(), "{ERASE_LINE}");
    }
}

fn new_bar(total: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%, {eta} left");
    ProgressBar::new(total).with_style(style.unwrap_or(ProgressStyle::default_bar()))
}

fn with_log<T>(work: impl FnOnce(Progress) -> Result<T>) -> Result<T> {
    let start = Instant::now();
    let mut log = Log::new();
    work(&mut |done, total| {
        if let Some(line) = log.line(start.elapsed(), done, total) {
            // A log that cannot be written is no reason to give up hours of work.
            _ = writeln!(io::stderr(), "{line}");
        }
        interrupt::check()
    })
}

/// The schedule of the lines in a batch job's log.
struct Log {
    /// When the next line is due, from the start of the work.
    due: Duration,
    /// The time between the last line and the next.
    wait: Duration,
}

impl Log {
    fn new() -> Self {
        Self {
            due: FIRST_LINE_AFTER,
            wait: FIRST_LINE_AFTER,
        }
    }

    /// The line for `done` of `total`, if one is due and there is a time left to estimate.
    fn line(&mut self, elapsed: Duration, done: u64, total: u64) -> Option<String> {
        if elapsed < self.due || done == 0 || done >= total {
            return None;
        }
        self.wait = MAX_WAIT.min(2 * self.wait);
        self.due = elapsed + self.wait;
        let fraction = done as f64 / total as f64;
        let seconds_left = elapsed.as_secs_f64() * (1.0 / fraction - 1.0);
        let left = Duration::try_from_secs_f64(seconds_left).ok()?;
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
        let mut log = Log::new();
        let mut seconds = Vec::new();
        for second in 0..=200 {
            if log.line(Duration::from_secs(second), second, 200).is_some() {
                seconds.push(second);
            }
        }
        assert_eq!(seconds, [5, 15, 35, 75, 135, 195]);
    }

    #[test]
    fn a_line_estimates_the_time_left() {
        let line = |done| Log::new().line(Duration::from_secs(15), done, 200);
        assert_eq!(
            line(15).unwrap(),
            "progress: 7% after 15 seconds, about 3 minutes left"
        );
        assert_eq!(line(0), None);
        assert_eq!(line(200), None);
    }
}
