//! Times in units such as `days since 2001-01-01`, written as dates of their calendar.

use fieldpack::support::{Calendar, TimeUnits};

const SECOND: i128 = 1000;
const MINUTE: i128 = 60 * SECOND;
const HOUR: i128 = 60 * MINUTE;
const DAY: i128 = 24 * HOUR;
/// Times that are more milliseconds than this from 1970, which is 30 million years, stay numbers.
const MAX_MILLISECONDS: f64 = 1e18;
const LONGEST_MONTH_DAYS: i128 = 31;
/// In the standard calendar, 4 October 1582 was followed by 15 October.
const REFORM_MONTH: i128 = (1582 - 1970) * 12 + 9;
const LAST_JULIAN_DAY: i128 = 4;
const SKIPPED_DAYS: i128 = 10;

/// The dates of ascending times, with as much of the time of day as any of them needs.
///
/// There are none if the units are no date, or if two times are within a millisecond.
pub(crate) fn dates(times: &[f64], units: &str, calendar: Option<&str>) -> Option<Vec<String>> {
    let calendar = Calendar::named(calendar)?;
    let since_1970 = TimeUnits::parse("milliseconds since 1970-01-01", calendar)?;
    let conversion = TimeUnits::parse(units, calendar)?.conversion_to(&since_1970);
    let in_milliseconds = |&time: &f64| {
        let milliseconds = conversion.convert(time).round();
        (milliseconds.abs() < MAX_MILLISECONDS).then_some(milliseconds as i128)
    };
    let moments: Vec<i128> = times.iter().map(in_milliseconds).collect::<Option<_>>()?;
    if !moments.is_sorted_by(|earlier, later| earlier < later) {
        return None;
    }
    let divides_all = |unit: &i128| moments.iter().all(|moment| moment % unit == 0);
    let finest_unit = [DAY, MINUTE, SECOND].into_iter().find(divides_all);
    let write = |moment: &i128| {
        let day = write_day(moment.div_euclid(DAY), calendar);
        day + &write_clock(moment.rem_euclid(DAY), finest_unit)
    };
    Some(moments.iter().map(write).collect())
}

fn write_day(days_since_1970: i128, calendar: Calendar) -> String {
    let days_into = |month| days_since_1970 - calendar.days_to_month_since_1970(month);
    // Months are counted from January 1970. Each jump leaves a small part of the distance.
    let mut month = 0;
    while !(0..LONGEST_MONTH_DAYS).contains(&days_into(month)) {
        month += days_into(month).div_euclid(LONGEST_MONTH_DAYS);
    }
    if days_into(month + 1) >= 0 {
        month += 1;
    }
    let mut day = days_into(month) + 1;
    if calendar == Calendar::Standard && month == REFORM_MONTH && day > LAST_JULIAN_DAY {
        day += SKIPPED_DAYS;
    }
    let year = 1970 + month.div_euclid(12);
    let month_of_year = 1 + month.rem_euclid(12);
    format!("{year:04}-{month_of_year:02}-{day:02}")
}

/// The time of day after a space, down to `finest_unit`, or else to the millisecond.
fn write_clock(since_midnight: i128, finest_unit: Option<i128>) -> String {
    let hour = since_midnight / HOUR;
    let minute = since_midnight % HOUR / MINUTE;
    let second = since_midnight % MINUTE / SECOND;
    let millisecond = since_midnight % SECOND;
    match finest_unit {
        Some(DAY) => String::new(),
        Some(MINUTE) => format!(" {hour:02}:{minute:02}"),
        Some(_) => format!(" {hour:02}:{minute:02}:{second:02}"),
        None => format!(" {hour:02}:{minute:02}:{second:02}.{millisecond:03}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
