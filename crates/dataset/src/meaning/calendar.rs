//! The calendars of the CF conventions, in which dates become numbers of days.

/// How dates are counted. Climate models often have years of a fixed length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Calendar {
    /// Julian up to 4 October 1582, and then Gregorian.
    Standard,
    /// Gregorian throughout.
    Proleptic,
    /// Every fourth year is a leap year.
    Julian,
    /// Every year has 365 days.
    NoLeap,
    /// Every year has 366 days.
    AllLeap,
    /// Every year has twelve months of 30 days.
    Days360,
}

/// A date in any calendar. Months and days count from 1.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) struct Date {
    pub year: i128,
    pub month: i128,
    pub day: i128,
}

const FIRST_GREGORIAN_DAY: Date = Date {
    year: 1582,
    month: 10,
    day: 15,
};

impl Calendar {
    /// The calendar that a `calendar` attribute names, or the standard one if there is no name.
    pub fn named(name: Option<&str>) -> Option<Self> {
        match &*name.unwrap_or("standard").to_lowercase() {
            "standard" | "gregorian" => Some(Self::Standard),
            "proleptic_gregorian" => Some(Self::Proleptic),
            "julian" => Some(Self::Julian),
            "noleap" | "365_day" => Some(Self::NoLeap),
            "all_leap" | "366_day" => Some(Self::AllLeap),
            "360_day" => Some(Self::Days360),
            _ => None,
        }
    }

    /// The days from the start of 1970 to the start of the month that is so many `months` later.
    pub fn days_to_month_since_1970(self, months: i128) -> i128 {
        let first_day = |months: i128| {
            self.day_number(Date {
                year: 1970 + months.div_euclid(12),
                month: 1 + months.rem_euclid(12),
                day: 1,
            })
        };
        first_day(months) - first_day(0)
    }

    /// The number of a day. Only the differences between such numbers have a meaning.
    pub(super) fn day_number(self, date: Date) -> i128 {
        let Date { year, month, day } = date;
        // In years that begin in March, the leap day comes last. The months before it repeat the
        // lengths 31, 30, 31, 30, 31, which are 153 days in five months.
        let march_year = if month < 3 { year - 1 } else { year };
        let months_since_march = (month + 9) % 12;
        let day_of_year = (153 * months_since_march + 2) / 5 + day;

        let julian = 365 * march_year + march_year.div_euclid(4) + day_of_year;
        // The 2 makes the two calendars agree in the third century, as they do by definition.
        let gregorian = julian - march_year.div_euclid(100) + march_year.div_euclid(400) + 2;
        match self {
            Self::Standard if date < FIRST_GREGORIAN_DAY => julian,
            Self::Standard | Self::Proleptic => gregorian,
            Self::Julian => julian,
            Self::NoLeap => 365 * march_year + day_of_year,
            Self::AllLeap => 366 * march_year + day_of_year,
            Self::Days360 => 360 * year + 30 * month + day,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn days_in_month(calendar: Calendar, year: i128, month: i128) -> i128 {
        let is_leap_year = match calendar {
            Calendar::Days360 => return 30,
            Calendar::NoLeap => false,
            Calendar::AllLeap => true,
            Calendar::Julian => year % 4 == 0,
            Calendar::Standard if year < 1582 => year % 4 == 0,
            _ => year % 4 == 0 && (year % 100 != 0 || year % 400 == 0),
        };
        match month {
            2 => 28 + i128::from(is_leap_year),
            4 | 6 | 9 | 11 => 30,
            _ => 31,
        }
    }

    #[test]
    fn each_month_begins_when_the_one_before_has_ended() {
        let names = "standard proleptic_gregorian julian noleap all_leap 360_day";
        for name in names.split(' ') {
            let calendar = Calendar::named(Some(name)).unwrap();
            let first_day = |year, month| {
                calendar.day_number(Date {
                    year,
                    month,
                    day: 1,
                })
            };
            let mut expected = first_day(-450, 1);
            for year in -450..2450 {
                for month in 1..=12 {
                    assert_eq!(first_day(year, month), expected, "{name} {year}-{month}");
                    expected += days_in_month(calendar, year, month);
                    if calendar == Calendar::Standard && year == 1582 && month == 10 {
                        expected -= 10;
                    }
                }
            }
        }
    }

    #[test]
    fn names_have_any_case_and_a_default() {
        assert_eq!(Calendar::named(None), Some(Calendar::Standard));
        assert_eq!(Calendar::named(Some("NoLeap")), Some(Calendar::NoLeap));
        assert_eq!(Calendar::named(Some("lunar")), None);
    }
}
