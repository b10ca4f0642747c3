//! Times in units such as `days since 2001-01-01`, as dates of their calendar.
//!
//! A *time* is a number in such units. A *moment* is in milliseconds since the start of 1970, and
//! months are counted from January of that year.

use std::ops::RangeInclusive;

use fieldpack::support::{Calendar, TimeUnits};

use crate::{
    geometry::Interval,
    ticks::{Tick, next_round_number},
};

const SECOND: i128 = 1000;
const MINUTE: i128 = 60 * SECOND;
const HOUR: i128 = 60 * MINUTE;
const DAY: i128 = 24 * HOUR;
/// Times that are more milliseconds than this from 1970, which is 30 million years, stay numbers.
const MAX_MILLISECONDS: i128 = 10i128.pow(18);
const LONGEST_MONTH_DAYS: i128 = 31;
/// In the standard calendar, 4 October 1582 was followed by 15 October.
const REFORM_MONTH: i128 = (1582 - 1970) * 12 + 9;
const LAST_JULIAN_DAY: i128 = 4;
const SKIPPED_DAYS: i128 = 10;

/// The steps between ticks: in milliseconds, in days from the first of each month, and in months.
#[rustfmt::skip]
const FIXED_STEPS: [i128; 25] = [
    1, 2, 5, 10, 20, 50, 100, 200, 500,
    SECOND, 2 * SECOND, 5 * SECOND, 15 * SECOND, 30 * SECOND,
    MINUTE, 2 * MINUTE, 5 * MINUTE, 15 * MINUTE, 30 * MINUTE,
    HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR,
    DAY, 2 * DAY,
];
const DAY_STEPS: [i128; 2] = [5, 10];
const MONTH_STEPS: [i128; 4] = [1, 2, 3, 6];
const MEAN_MONTH: i128 = 30 * DAY + 10 * HOUR;

/// How the times of one axis are written and read as dates.
#[derive(Clone, Debug)]
pub(crate) struct Dates {
    calendar: Calendar,
    units: TimeUnits,
    /// The units of a moment.
    since_1970: TimeUnits,
    /// The longest of a day, a minute, a second and a millisecond that all its times are whole in.
    resolution: i128,
}

impl Dates {
    /// There are none if the units are no date, or if two of the ascending `times` are within a
    /// millisecond.
    pub fn of(times: &[f64], units: &str, calendar: Option<&str>) -> Option<Self> {
        let calendar = Calendar::named(calendar)?;
        let mut dates = Self {
            calendar,
            units: TimeUnits::parse(units, calendar)?,
            since_1970: TimeUnits::parse("milliseconds since 1970-01-01", calendar)?,
            resolution: 1,
        };
        let mut moments = Vec::new();
        for &time in times {
            let moment = dates.moment_of(time);
            if !time.is_finite() || moment.abs() == MAX_MILLISECONDS {
                return None;
            }
            moments.push(moment);
        }
        if !moments.is_sorted_by(|earlier, later| earlier < later) {
            return None;
        }
        dates.resolution = resolution_of(&moments);
        Some(dates)
    }

    /// A time's date, with as much of the time of day as any time of the axis needs.
    pub fn write(&self, time: f64) -> String {
        self.write_moment(self.moment_of(time), self.resolution)
    }

    /// The time of a text that [`is_date`], if the calendar has that day.
    pub fn read(&self, date: &str) -> Option<f64> {
        let since_then = TimeUnits::parse(&format!("s since {date}"), self.calendar)?;
        let moment = since_then.conversion_to(&self.since_1970).offset as i128;
        // 30 February would else be a day in March.
        let day = write_day(moment.div_euclid(DAY), self.calendar);
        date.starts_with(&day)
            .then(|| since_then.conversion_to(&self.units).offset)
    }

    /// Round dates that cut a range of times into at most about `max_count` parts.
    pub fn ticks(&self, range: Interval, max_count: usize) -> Vec<Tick> {
        let first = self.moment_of(range.low);
        let last = self.moment_of(range.high);
        let min_step = (last - first) / max_count as i128;
        match FIXED_STEPS.into_iter().find(|&step| step >= min_step) {
            Some(step) => self.multiples_of(step, first..=last),
            None => self.days_of_months(min_step, first..=last),
        }
    }

    /// A tick at each multiple of `step` in a range of moments.
    fn multiples_of(&self, step: i128, range: RangeInclusive<i128>) -> Vec<Tick> {
        let resolution = resolution_of(&[step]);
        let counts = range.start().div_euclid(step)..=range.end().div_euclid(step);
        let moments = counts.map(|count| count * step);
        moments
            .filter(|moment| range.contains(moment))
            .map(|moment| self.tick(moment, self.write_moment(moment, resolution)))
            .collect()
    }

    /// Ticks in a range of moments that are at least about `min_step` apart: on a few days of each
    /// month, or at the starts of months, or at those of years.
    fn days_of_months(&self, min_step: i128, range: RangeInclusive<i128>) -> Vec<Tick> {
        let day_step = DAY_STEPS.into_iter().find(|days| days * DAY >= min_step);
        let month_step = month_step(min_step);
        // The year 0 is the origin, so that decades and centuries are round.
        let since_year_0 =
            |moment: &i128| month_of(moment.div_euclid(DAY), self.calendar) + 1970 * 12;
        let first_count = since_year_0(range.start()).div_euclid(month_step);
        let last_count = since_year_0(range.end()).div_euclid(month_step);

        let mut ticks = Vec::new();
        for count in first_count..=last_count {
            let month = count * month_step - 1970 * 12;
            let first_day = self.calendar.days_to_month_since_1970(month);
            // The 31st would crowd the 1st of the next month.
            let days = (first_day..first_day + 28).step_by(day_step.unwrap_or(28) as usize);
            for day in days.filter(|day| range.contains(&(day * DAY))) {
                let label = match day_step {
                    Some(_) => write_day(day, self.calendar),
                    None if month_step < 12 => write_month(month),
                    None => write_year(month),
                };
                ticks.push(self.tick(day * DAY, label));
            }
        }
        ticks
    }

    fn tick(&self, moment: i128, label: String) -> Tick {
        let to_moment = self.units.conversion_to(&self.since_1970);
        let value = (moment as f64 - to_moment.offset) / to_moment.scale;
        Tick { value, label }
    }

    fn moment_of(&self, time: f64) -> i128 {
        let conversion = self.units.conversion_to(&self.since_1970);
        let moment = conversion.convert(time).round() as i128;
        moment.clamp(-MAX_MILLISECONDS, MAX_MILLISECONDS)
    }

    fn write_moment(&self, moment: i128, resolution: i128) -> String {
        let day = write_day(moment.div_euclid(DAY), self.calendar);
        day + &write_clock(moment.rem_euclid(DAY), resolution)
    }
}

/// Whether a text has the form `2001-02-03`, perhaps with `T04:05`, `T04:05:06` or `T04:05:06.7`
/// after it. A space may stand for the `T`.
pub(crate) fn is_date(text: &str) -> bool {
    let form = text.replace(|character: char| character.is_ascii_digit(), "0");
    let Some(clock) = form.strip_prefix("0000-00-00") else {
        return false;
    };
    let (clock, decimals) = clock.split_once('.').unwrap_or((clock, ""));
    let is_clock = matches!(&*clock.replace(' ', "T"), "" | "T00:00" | "T00:00:00");
    is_clock && decimals.chars().all(|character| character == '0')
}

fn resolution_of(moments: &[i128]) -> i128 {
    let divides_all = |unit: &i128| moments.iter().all(|moment| moment % unit == 0);
    [DAY, MINUTE, SECOND]
        .into_iter()
        .find(divides_all)
        .unwrap_or(1)
}

/// The least round number of months that is at least `min_step` milliseconds.
fn month_step(min_step: i128) -> i128 {
    let is_enough = |months: &i128| months * MEAN_MONTH >= min_step;
    let years = || next_round_number((min_step as f64 / (12 * MEAN_MONTH) as f64).max(1.0));
    let within_a_year = MONTH_STEPS.into_iter().find(is_enough);
    within_a_year.unwrap_or_else(|| 12 * years() as i128)
}

/// The month that a day is in.
fn month_of(days_since_1970: i128, calendar: Calendar) -> i128 {
    let days_into = |month| days_since_1970 - calendar.days_to_month_since_1970(month);
    // Each jump leaves a small part of the distance.
    let mut month = 0;
    while !(0..LONGEST_MONTH_DAYS).contains(&days_into(month)) {
        month += days_into(month).div_euclid(LONGEST_MONTH_DAYS);
    }
    if days_into(month + 1) >= 0 {
        month += 1;
    }
    month
}

fn write_year(month: i128) -> String {
    format!("{:04}", 1970 + month.div_euclid(12))
}

fn write_month(month: i128) -> String {
    format!("{}-{:02}", write_year(month), 1 + month.rem_euclid(12))
}

fn write_day(days_since_1970: i128, calendar: Calendar) -> String {
    let month = month_of(days_since_1970, calendar);
    let mut day = days_since_1970 - calendar.days_to_month_since_1970(month) + 1;
    if calendar == Calendar::Standard && month == REFORM_MONTH && day > LAST_JULIAN_DAY {
        day += SKIPPED_DAYS;
    }
    format!("{}-{day:02}", write_month(month))
}

/// The time of day after a space, down to `resolution`.
fn write_clock(since_midnight: i128, resolution: i128) -> String {
    let hour = since_midnight / HOUR;
    let minute = since_midnight % HOUR / MINUTE;
    let second = since_midnight % MINUTE / SECOND;
    let millisecond = since_midnight % SECOND;
    match resolution {
        DAY => String::new(),
        MINUTE => format!(" {hour:02}:{minute:02}"),
        SECOND => format!(" {hour:02}:{minute:02}:{second:02}"),
        _ => format!(" {hour:02}:{minute:02}:{second:02}.{millisecond:03}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dates(times: &[f64], units: &str, calendar: Option<&str>) -> Option<Vec<String>> {
        let dates = Dates::of(times, units, calendar)?;
        Some(times.iter().map(|&time| dates.write(time)).collect())
    }

    fn days_since_2000(calendar: &str) -> Dates {
        Dates::of(&[], "days since 2000-01-01", Some(calendar)).unwrap()
    }

    #[test]
    fn a_date_is_read_only_if_its_calendar_has_it() {
        assert_eq!(
            days_since_2000("standard").read("2000-03-01T06:00"),
            Some(60.25)
        );
        assert_eq!(days_since_2000("360_day").read("2000-02-30"), Some(59.0));
        assert_eq!(days_since_2000("noleap").read("2000-02-29"), None);
    }

    #[test]
    fn ticks_are_at_round_dates() {
        let ticks = |low, high| {
            let ticks = days_since_2000("standard").ticks(Interval::new(low, high), 4);
            let describe = |tick: &Tick| format!("{} {}", tick.value, tick.label);
            ticks.iter().map(describe).collect::<Vec<_>>().join(", ")
        };
        assert_eq!(
            ticks(0.1, 0.7),
            "0.25 2000-01-01 06:00, 0.5 2000-01-01 12:00"
        );
        assert_eq!(
            ticks(15.0, 45.0),
            "20 2000-01-21, 31 2000-02-01, 41 2000-02-11"
        );
        assert_eq!(
            ticks(-20.0, 200.0),
            "0 2000-01, 60 2000-03, 121 2000-05, 182 2000-07"
        );
        assert_eq!(
            ticks(-4000.0, 8000.0),
            "-3652 1990, 0 2000, 3653 2010, 7305 2020"
        );
    }

    #[test]
    fn a_date_follows_its_calendar() {
        let date = |days, calendar| dates(&[days], "days since 2000-01-01", calendar).unwrap();
        assert_eq!(date(59.0, None), ["2000-02-29"]);
        assert_eq!(date(59.0, Some("noleap")), ["2000-03-01"]);
        assert_eq!(date(59.0, Some("360_day")), ["2000-02-30"]);
        assert_eq!(date(-36525.0, None), ["1899-12-31"]);
        let reform = dates(&[3.0, 4.0, 21.0], "days since 1582-10-01", None).unwrap();
        assert_eq!(reform, ["1582-10-04", "1582-10-15", "1582-11-01"]);
    }

    #[test]
    fn all_dates_have_the_clock_that_the_finest_needs() {
        let first = |last| {
            dates(&[0.0, last], "s since 1969-12-31", None)
                .unwrap()
                .remove(0)
        };
        assert_eq!(first(3600.0), "1969-12-31 00:00");
        assert_eq!(first(1.0), "1969-12-31 00:00:00");
        assert_eq!(first(0.25), "1969-12-31 00:00:00.000");
    }

    #[test]
    fn what_no_date_can_tell_stays_a_number() {
        assert_eq!(dates(&[0.0], "s", None), None);
        assert_eq!(dates(&[0.0], "days since 2000-01-01", Some("lunar")), None);
        assert_eq!(dates(&[1e300], "days since 2000-01-01", None), None);
        assert_eq!(dates(&[0.0, 1.0], "ns since 2000-01-01", None), None);
    }
}
