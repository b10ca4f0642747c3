//! Times as the CF conventions have them: a number of units since a date, in some calendar.

/// The names of a unit, and its nanoseconds. Months and years have no fixed length.
const UNITS: [(&[&str], i128); 7] = [
    (&["days", "day", "d"], 86_400 * SECOND),
    (&["hours", "hour", "hrs", "hr", "h"], 3600 * SECOND),
    (&["minutes", "minute", "mins", "min"], 60 * SECOND),
    (&["seconds", "second", "secs", "sec", "s"], SECOND),
    (&["milliseconds", "millisecond", "ms"], 1_000_000),
    (&["microseconds", "microsecond", "us"], 1000),
    (&["nanoseconds", "nanosecond", "ns"], 1),
];
const SECOND: i128 = 1_000_000_000;

/// How dates are counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Calendar {
    /// Julian up to 4 October 1582, and then Gregorian.
    Standard,
    /// Gregorian throughout.
    Proleptic,
    /// A leap year every fourth.
    Julian,
    /// 365 days.
    NoLeap,
    /// 366 days.
    AllLeap,
    /// Twelve months of 30 days.
    Days360,
}

impl Calendar {
    /// The one that a `calendar` attribute names, or that holds without one.
    pub fn named(name: Option<&str>) -> Option<Self> {
        Some(match &*name.unwrap_or("standard").to_lowercase() {
            "standard" | "gregorian" => Self::Standard,
            "proleptic_gregorian" => Self::Proleptic,
            "julian" => Self::Julian,
            "noleap" | "365_day" => Self::NoLeap,
            "all_leap" | "366_day" => Self::AllLeap,
            "360_day" => Self::Days360,
            _ => return None,
        })
    }

    /// The number of a day, counted from some fixed one.
    fn day_number(self, year: i128, month: i128, day: i128) -> i128 {
        // In years that begin in March, the leap day comes last and the months follow one rule.
        let march_year = if month < 3 { year - 1 } else { year };
        let day_of_year = (153 * ((month + 9) % 12) + 2) / 5 + day;
        let julian = 365 * march_year + march_year.div_euclid(4) + day_of_year;
        // The two calendars agree in the third century.
        let gregorian = julian - march_year.div_euclid(100) + march_year.div_euclid(400) + 2;
        match self {
            Self::Standard if (year, month, day) < (1582, 10, 15) => julian,
            Self::Standard | Self::Proleptic => gregorian,
            Self::Julian => julian,
            Self::NoLeap => 365 * march_year + day_of_year,
            Self::AllLeap => 366 * march_year + day_of_year,
            Self::Days360 => 360 * year + 30 * month + day,
        }
    }
}

/// Units such as `hours since 2001-01-01 06:00`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TimeUnits {
    /// In nanoseconds.
    unit: i128,
    /// The date, in nanoseconds from some fixed one.
    epoch: i128,
    /// The same, as it was written.
    epoch_text: String,
}

impl TimeUnits {
    /// `None` if `units` are not of that form.
    pub fn parse(units: &str, calendar: Calendar) -> Option<Self> {
        let (unit, epoch_text) = units.split_once(" since ")?;
        let unit = unit.trim().to_lowercase();
        let (_, unit) = UNITS
            .into_iter()
            .find(|(names, _)| names.contains(&&*unit))?;
        let epoch_text = epoch_text.trim();
        Some(Self {
            unit,
            epoch: parse_epoch(epoch_text, calendar)?,
            epoch_text: epoch_text.into(),
        })
    }

    /// The units in which whole numbers of any of `all` are whole numbers too: the longest such unit,
    /// since the earliest of their dates.
    pub fn common_to(all: &[Self]) -> Option<Self> {
        let earliest = all
            .iter()
            .min_by_key(|units| (units.epoch, &units.epoch_text))?;
        let divides_all = |&unit: &i128| {
            all.iter()
                .all(|each| each.unit % unit == 0 && (each.epoch - earliest.epoch) % unit == 0)
        };
        let unit = UNITS.into_iter().map(|(_, unit)| unit).find(divides_all)?;
        Some(Self {
            unit,
            ..earliest.clone()
        })
    }

    /// The scale and the offset that turn a time in these units into one in `other`.
    pub fn conversion_to(&self, other: &Self) -> (f64, f64) {
        let in_other = |nanoseconds: i128| {
            (nanoseconds / other.unit) as f64
                + (nanoseconds % other.unit) as f64 / other.unit as f64
        };
        (in_other(self.unit), in_other(self.epoch - other.epoch))
    }
}

impl std::fmt::Display for TimeUnits {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let name = UNITS
            .iter()
            .find(|(_, unit)| *unit == self.unit)
            .map_or("", |(names, _)| names[0]);
        write!(f, "{name} since {}", self.epoch_text)
    }
}

/// The nanoseconds of a date such as `1850-1-1`, `2001-02-03T04:05:06.5Z` or `1992-10-8 15:15 -6:00`.
fn parse_epoch(text: &str, calendar: Calendar) -> Option<i128> {
    let (date, rest) = text.split_once([' ', 'T']).unwrap_or((text, ""));
    let (year_sign, date) = date.strip_prefix('-').map_or((1, date), |date| (-1, date));
    let mut parts = date
        .split('-')
        .map(|part| part.parse::<u32>().ok().map(i128::from));
    let year = year_sign * parts.next()??;
    let month = parts
        .next()
        .unwrap_or(Some(1))
        .filter(|month| (1..=12).contains(month))?;
    let day = parts
        .next()
        .unwrap_or(Some(1))
        .filter(|day| (1..=31).contains(day))?;

    let rest = rest.trim_end_matches("UTC").trim_end_matches('Z');
    let (clock, zone) = rest.split_at(rest.find(['+', '-']).unwrap_or(rest.len()));
    let mut ahead_of_utc = 0;
    if let Some((sign, digits)) = zone.trim().split_at_checked(1) {
        let has_no_colon = digits.len() == 4 && digits.bytes().all(|byte| byte.is_ascii_digit());
        let digits = if has_no_colon {
            format!("{}:{}", &digits[..2], &digits[2..])
        } else {
            digits.into()
        };
        ahead_of_utc = parse_clock(&digits)? * if sign == "-" { -1 } else { 1 };
    }
    Some(
        calendar.day_number(year, month, day) * 86_400 * SECOND + parse_clock(clock)?
            - ahead_of_utc,
    )
}

/// The nanoseconds in hours, minutes and seconds, of which the last or all may be left out.
fn parse_clock(text: &str) -> Option<i128> {
    let mut nanoseconds = 0;
    for (part, seconds) in text.trim().split_terminator(':').zip([3600, 60, 1]) {
        let amount = part
            .parse::<f64>()
            .ok()
            .filter(|amount| (0.0..=60.0).contains(amount))?;
        nanoseconds += (amount * 1e9).round() as i128 * seconds;
    }
    Some(nanoseconds)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hours_between(earlier: &str, later: &str, calendar: Calendar) -> f64 {
        let [earlier, later] = [earlier, later]
            .map(|date| TimeUnits::parse(&format!("hours since {date}"), calendar).unwrap());
        later.conversion_to(&earlier).1
    }

    #[test]
    fn the_standard_calendar_skips_ten_days_in_1582() {
        assert_eq!(
            hours_between("1582-10-04", "1582-10-15", Calendar::Standard),
            24.0
        );
        assert_eq!(
            hours_between("1582-10-04", "1582-10-15", Calendar::Proleptic),
            11.0 * 24.0
        );
    }

    #[test]
    fn clocks_and_zones_count() {
        let since_midnight = |date| hours_between("1992-10-8", date, Calendar::Standard);
        assert_eq!(since_midnight("1992-10-08T06:30:00Z"), 6.5);
        assert_eq!(since_midnight("1992-10-8 15:15:0.0 -6:00"), 21.25);
        assert_eq!(since_midnight("1992-10-8 00:00:00+0530"), -5.5);
        assert_eq!(
            TimeUnits::parse("months since 1992-10", Calendar::Standard),
            None
        );
    }

    #[test]
    fn common_units_keep_whole_numbers_whole() {
        let all = ["days since 2001-01-01 00:10", "hours since 2001-01-01"]
            .map(|units| TimeUnits::parse(units, Calendar::Standard).unwrap());
        let common = TimeUnits::common_to(&all).unwrap();
        assert_eq!(common.to_string(), "minutes since 2001-01-01");
        assert_eq!(all[0].conversion_to(&common), (1440.0, 10.0));
    }
}
