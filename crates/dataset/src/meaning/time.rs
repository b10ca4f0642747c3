//! Times as the CF conventions have them: a number of units since a date, called the *epoch*.
//!
//! The files of one series often have different epochs. Units and epochs are kept here as whole
//! nanoseconds, so that converting between them is exact wherever it can be.

use std::fmt;

use super::calendar::{Calendar, Date};

type Nanoseconds = i128;

const SECOND: Nanoseconds = 1_000_000_000;
const DAY: Nanoseconds = 86_400 * SECOND;

/// A unit of time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Unit {
    length: Nanoseconds,
    /// The first is the one that is written.
    names: &'static [&'static str],
}

impl Unit {
    /// From the longest to the shortest. Months and years are missing: they have no fixed length.
    const ALL: [Self; 7] = [
        Self::new(DAY, &["days", "day", "d"]),
        Self::new(3600 * SECOND, &["hours", "hour", "hrs", "hr", "h"]),
        Self::new(60 * SECOND, &["minutes", "minute", "mins", "min"]),
        Self::new(SECOND, &["seconds", "second", "secs", "sec", "s"]),
        Self::new(1_000_000, &["milliseconds", "millisecond", "ms"]),
        Self::new(1000, &["microseconds", "microsecond", "us"]),
        Self::new(1, &["nanoseconds", "nanosecond", "ns"]),
    ];

    const fn new(length: Nanoseconds, names: &'static [&'static str]) -> Self {
        Self { length, names }
    }

    fn named(name: &str) -> Option<Self> {
        let name = name.to_lowercase();
        Self::ALL
            .into_iter()
            .find(|unit| unit.names.contains(&name.as_str()))
    }

    fn divides(self, duration: Nanoseconds) -> bool {
        duration % self.length == 0
    }

    /// How many of this unit make `duration`. The whole ones are counted exactly.
    fn count_in(self, duration: Nanoseconds) -> f64 {
        let whole = duration / self.length;
        let remainder = duration % self.length;
        whole as f64 + remainder as f64 / self.length as f64
    }
}

/// Whether `units` count from a date, even in a unit of no fixed length, such as months.
pub(super) fn is_since_a_date(units: &str) -> bool {
    units.contains(" since ")
}

/// Units such as `hours since 2001-01-01 06:00`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TimeUnits {
    unit: Unit,
    /// Counted from the calendar's day number 0.
    epoch: Nanoseconds,
    /// The epoch as it was written.
    epoch_text: String,
}

impl TimeUnits {
    /// Reads `UNIT since DATE`, or gives `None` if `units` are not of that form.
    pub fn parse(units: &str, calendar: Calendar) -> Option<Self> {
        let (unit_name, epoch_text) = units.split_once(" since ")?;
        let epoch_text = epoch_text.trim();
        Some(Self {
            unit: Unit::named(unit_name.trim())?,
            epoch: parse_epoch(epoch_text, calendar)?,
            epoch_text: epoch_text.into(),
        })
    }

    /// The units in which a whole number of any of `all` is a whole number too: the longest such
    /// unit, since the earliest of their epochs.
    pub fn common_to(all: &[Self]) -> Option<Self> {
        let earliest = all
            .iter()
            .min_by_key(|units| (units.epoch, &units.epoch_text))?;
        let suits_all = |common: &Unit| {
            all.iter().all(|units| {
                common.divides(units.unit.length) && common.divides(units.epoch - earliest.epoch)
            })
        };
        Some(Self {
            unit: Unit::ALL.into_iter().find(suits_all)?,
            ..earliest.clone()
        })
    }

    /// What turns a time in these units into one in `other`.
    pub fn conversion_to(&self, other: &Self) -> TimeConversion {
        let scale = other.unit.count_in(self.unit.length);
        let offset = other.unit.count_in(self.epoch - other.epoch);
        TimeConversion { scale, offset }
    }
}

/// Turns a time in some units into one in others.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TimeConversion {
    /// The length of the old unit, counted in the new.
    pub scale: f64,
    /// The old epoch, as a time in the new units.
    pub offset: f64,
}

impl TimeConversion {
    /// Leaves every time as it is.
    pub const IDENTITY: Self = Self {
        scale: 1.0,
        offset: 0.0,
    };

    /// `time` in the new units.
    pub fn convert(self, time: f64) -> f64 {
        time * self.scale + self.offset
    }
}

impl fmt::Display for TimeUnits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} since {}", self.unit.names[0], self.epoch_text)
    }
}

/// Reads a moment such as `1850-1-1`, `2001-02-03T04:05:06.5Z` or `1992-10-8 15:15 -6:00`.
fn parse_epoch(text: &str, calendar: Calendar) -> Option<Nanoseconds> {
    let (date, time) = text.split_once([' ', 'T']).unwrap_or((text, ""));
    let time = time.trim_end_matches("UTC").trim_end_matches('Z');
    let zone_start = time.find(['+', '-']).unwrap_or(time.len());
    let (clock, zone) = time.split_at(zone_start);

    let midnight = calendar.day_number(parse_date(date)?) * DAY;
    Some(midnight + parse_clock(clock)? - parse_zone(zone.trim())?)
}

/// Reads `YEAR-MONTH-DAY`. The year may be negative, and a missing month or day is the first.
fn parse_date(text: &str) -> Option<Date> {
    let year_sign = if text.starts_with('-') { -1 } else { 1 };
    let mut parts = text.strip_prefix('-').unwrap_or(text).split('-');
    let mut next_number = || parts.next().unwrap_or("1").parse::<u32>().ok();
    let date = Date {
        year: year_sign * i128::from(next_number()?),
        month: next_number()?.into(),
        day: next_number()?.into(),
    };
    let is_valid = (1..=12).contains(&date.month) && (1..=31).contains(&date.day);
    is_valid.then_some(date)
}

/// How far a zone such as `-6`, `-6:00` or `+0530` is ahead of UTC. No text means UTC.
fn parse_zone(text: &str) -> Option<Nanoseconds> {
    let Some((sign, digits)) = text.split_at_checked(1) else {
        return Some(0);
    };
    let lacks_colon = digits.len() == 4 && digits.bytes().all(|byte| byte.is_ascii_digit());
    let distance = if lacks_colon {
        let (hours, minutes) = digits.split_at(2);
        parse_clock(&format!("{hours}:{minutes}"))?
    } else {
        parse_clock(digits)?
    };
    Some(if sign == "-" { -distance } else { distance })
}

/// Reads `HOURS:MINUTES:SECONDS`, of which the last or all may be left out.
fn parse_clock(text: &str) -> Option<Nanoseconds> {
    let mut duration = 0;
    for (part, seconds_each) in text.trim().split_terminator(':').zip([3600, 60, 1]) {
        let amount: f64 = part.parse().ok()?;
        if !(0.0..=60.0).contains(&amount) {
            return None;
        }
        duration += (amount * SECOND as f64).round() as Nanoseconds * seconds_each;
    }
    Some(duration)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn standard(units: &str) -> Option<TimeUnits> {
        TimeUnits::parse(units, Calendar::Standard)
    }

    fn hours_between(earlier: &str, later: &str, calendar: Calendar) -> f64 {
        let hours_since = |date| TimeUnits::parse(&format!("h since {date}"), calendar).unwrap();
        let conversion = hours_since(later).conversion_to(&hours_since(earlier));
        conversion.offset
    }

    #[test]
    fn the_standard_calendar_skips_ten_days_in_1582() {
        let hours_in = |calendar| hours_between("1582-10-04", "1582-10-15", calendar);
        assert_eq!(hours_in(Calendar::Standard), 24.0);
        assert_eq!(hours_in(Calendar::Proleptic), 11.0 * 24.0);
    }

    #[test]
    fn clocks_and_zones_count() {
        let since_midnight = |date| hours_between("1992-10-8", date, Calendar::Standard);
        assert_eq!(since_midnight("1992-10-08T06:30:00Z"), 6.5);
        assert_eq!(since_midnight("1992-10-8 15:15:0.0 -6:00"), 21.25);
        assert_eq!(since_midnight("1992-10-8 00:00:00+0530"), -5.5);
        assert_eq!(since_midnight("1992-10-8 3 UTC"), 3.0);
    }

    #[test]
    fn a_date_may_be_short_or_before_the_year_zero() {
        assert_eq!(hours_between("2000", "2000-2", Calendar::Standard), 744.0);
        assert_eq!(hours_between("-1", "1-1-1", Calendar::Days360), 17_280.0);
    }

    #[test]
    fn other_texts_are_not_time_units() {
        for units in [
            "seconds",
            "months since 1992-10",
            "days since ",
            "days since 1992-13-1",
            "days since 1992-1-32",
            "days since 1992-1-1 12:61",
            "days since 1992-1-1 12:00 +é",
        ] {
            assert_eq!(standard(units), None, "{units}");
        }
    }

    #[test]
    fn common_units_keep_whole_numbers_whole() {
        let days = standard("days since 2001-01-01 00:10").unwrap();
        let hours = standard("hours since 2001-01-01").unwrap();
        let common = TimeUnits::common_to(&[days.clone(), hours]).unwrap();
        assert_eq!(common.to_string(), "minutes since 2001-01-01");
        let conversion = days.conversion_to(&common);
        assert_eq!(conversion.scale, 1440.0);
        assert_eq!(conversion.offset, 10.0);
    }

    #[test]
    fn a_known_moment_converts_exactly() {
        let unix = standard("seconds since 1970-01-01").unwrap();
        let days = standard("Days since 2001-09-09 01:46:40").unwrap();
        let conversion = days.conversion_to(&unix);
        assert_eq!(conversion.scale, 86_400.0);
        assert_eq!(conversion.offset, 1e9);
    }
}
