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
/// A pace that has been measured for less than this says too little of the time that is left.
const MIN_MEASURED: Duration = Duration::from_secs(1);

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
    let mut pace = Pace::default();
    let outcome = work(&mut |done, total| {
        let elapsed = start.elapsed();
        let left = pace.time_left(Moment { elapsed, done }, total);
        if elapsed > BAR_AFTER {
            let bar = bar.get_or_insert_with(|| new_bar(total));
            bar.set_length(total);
            bar.set_position(done);
            bar.set_message(words_for(left));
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
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%{msg}");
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

/// How much was done at some time after the start.
#[derive(Clone, Copy)]
struct Moment {
    elapsed: Duration,
    done: u64,
}

/// Estimates the time that is left. It measures from the first piece that is done, since the time
/// before that went into preparing many pieces.
#[derive(Default)]
struct Pace {
    first: Option<Moment>,
}

impl Pace {
    /// It is to be told of every piece. Gives `None` while it is too early to say.
    fn time_left(&mut self, now: Moment, total: u64) -> Option<Duration> {
        if now.done == 0 {
            self.first = None;
            return None;
        }
        let first = self.first.get_or_insert(now);
        // Work of several stages may count each from zero.
        if now.done < first.done {
            *first = now;
        }
        let measured = now.elapsed.saturating_sub(first.elapsed);
        if measured < MIN_MEASURED || now.done == first.done {
            return None;
        }
        let seconds_for_each = measured.as_secs_f64() / (now.done - first.done) as f64;
        Duration::try_from_secs_f64(seconds_for_each * total.saturating_sub(now.done) as f64).ok()
    }
}

/// What follows the percentage.
fn words_for(left: Option<Duration>) -> String {
    match left {
        Some(left) => format!(", about {} left", HumanDuration(left)),
        None => String::new(),
    }
}

/// The schedule of the lines in a batch job's log.
struct Log {
    /// When the next line is due, from the start of the work.
    due: Duration,
    /// The time between the last line and the next.
    wait: Duration,
    pace: Pace,
}

impl Log {
    fn new() -> Self {
        Self {
            due: FIRST_LINE_AFTER,
            wait: FIRST_LINE_AFTER,
            pace: Pace::default(),
        }
    }

    /// The line for `done` of `total`, if one is due and the work is under way.
    fn line(&mut self, elapsed: Duration, done: u64, total: u64) -> Option<String> {
        let left = self.pace.time_left(Moment { elapsed, done }, total);
        if elapsed < self.due || done == 0 || done >= total {
            return None;
        }
        self.wait = MAX_WAIT.min(2 * self.wait);
        self.due = elapsed + self.wait;
        let fraction = done as f64 / total as f64;
        Some(format!(
            "progress: {}% after {}{}",
            (100.0 * fraction) as u32,
            HumanDuration(elapsed),
            words_for(left)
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
        let mut log = Log::new();
        assert_eq!(log.line(Duration::from_secs(1), 1, 200), None);
        assert_eq!(
            log.line(Duration::from_secs(15), 15, 200).unwrap(),
            "progress: 7% after 15 seconds, about 3 minutes left"
        );
        assert_eq!(Log::new().line(Duration::from_secs(15), 0, 200), None);
        assert_eq!(Log::new().line(Duration::from_secs(15), 200, 200), None);
    }

    #[test]
    fn a_stage_that_counts_from_zero_has_a_pace_of_its_own() {
        let mut pace = Pace::default();
        let mut left = |second, done| {
            let elapsed = Duration::from_secs(second);
            pace.time_left(Moment { elapsed, done }, 10)
        };
        left(1, 1);
        left(100, 0);
        left(102, 1);
        assert_eq!(left(104, 2), Some(Duration::from_secs(16)));
    }

    #[test]
    fn a_long_preparation_does_not_count_towards_the_pace() {
        let mut log = Log::new();
        let mut line = |second, done| log.line(Duration::from_secs(second), done, 20_001).unwrap();
        assert_eq!(line(8, 1), "progress: 0% after 8 seconds");
        assert_eq!(
            line(18, 10_001),
            "progress: 50% after 18 seconds, about 10 seconds left"
        );
    }
}
