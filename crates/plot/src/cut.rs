//! The user's choice of a position on an axis, or of a part of it.

use std::str::FromStr;

use fieldpack::{Error, Result, dataset::parse_length, support::error};

use crate::dates::is_date;

/// A position on an axis, or the part of it to show.
///
/// It is parsed from `z=0`, `x=-10RE:2e8`, `time=2001-02-03`, or `level=#3` for an index.
#[derive(Clone, Debug, PartialEq)]
pub struct Cut {
    pub(crate) axis: String,
    pub(crate) keep: Keep,
}

/// What a cut leaves of its axis.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Keep {
    /// The cell at a position. The axis is then not shown.
    At(Position),
    /// The cells from one position to another.
    Between(Position, Position),
}

impl Keep {
    pub fn is_by_index(&self) -> bool {
        matches!(
            self,
            Self::At(Position::Index(_)) | Self::Between(Position::Index(_), Position::Index(_))
        )
    }
}

/// A position as the user wrote it. Only its axis can tell where that is.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Position {
    /// A bare number, which is in the data's units.
    Number(f64),
    /// A length that had units.
    Metres(f64),
    Date(String),
    /// The field's index, from 0.
    Index(usize),
}

impl FromStr for Cut {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        parse_cut(text).ok_or_else(|| {
            error!(
                Usage,
                "it takes a form such as z=0, x=-10RE:20RE, time=2001-02-03 or level=#3"
            )
        })
    }
}

fn parse_cut(text: &str) -> Option<Cut> {
    let (axis, positions) = text.rsplit_once('=')?;
    // A time of day has colons too, so each colon is tried as the one between two positions.
    let split_at = |(colon, _): (usize, &str)| {
        let from = parse_position(&positions[..colon])?;
        let to = parse_position(&positions[colon + 1..])?;
        Some(Keep::Between(from, to))
    };
    let keep = match parse_position(positions) {
        Some(position) => Keep::At(position),
        None => positions.match_indices(':').find_map(split_at)?,
    };
    Some(Cut {
        axis: axis.trim().into(),
        keep,
    })
}

fn parse_position(text: &str) -> Option<Position> {
    let text = text.trim();
    if let Some(index) = text.strip_prefix('#') {
        return index.parse().ok().map(Position::Index);
    }
    if is_date(text) {
        return Some(Position::Date(text.into()));
    }
    match text.parse::<f64>() {
        Ok(number) => number.is_finite().then_some(Position::Number(number)),
        Err(_) => parse_length(text).map(Position::Metres),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_are_numbers_or_earth_radii() {
        let cut: Cut = " x = -10 Re : 2e8".parse().unwrap();
        assert_eq!(cut.axis, "x");
        assert_eq!(
            cut.keep,
            Keep::Between(Position::Metres(-6.3712e7), Position::Number(2e8))
        );
    }

    #[test]
    fn the_colons_of_a_time_of_day_do_not_make_a_range() {
        let keep = |text: &str| text.parse::<Cut>().unwrap().keep;
        let date = |text: &str| Position::Date(text.into());
        assert_eq!(
            keep("t=2001-02-03T04:05:06"),
            Keep::At(date("2001-02-03T04:05:06"))
        );
        assert_eq!(
            keep("t=2001-02-03 04:05:2001-02-04"),
            Keep::Between(date("2001-02-03 04:05"), date("2001-02-04"))
        );
    }

    #[test]
    fn the_name_of_an_axis_may_hold_an_equals_sign() {
        let cut: Cut = "a=b=3".parse().unwrap();
        assert_eq!(cut.axis, "a=b");
        assert_eq!(cut.keep, Keep::At(Position::Number(3.0)));
    }

    #[test]
    fn anything_but_finite_positions_is_refused() {
        for text in [
            "x",
            "x=",
            "x=1:",
            "x=1:2:3",
            "x=nan",
            "x=1e308RE",
            "x=1kg",
            "x=#-1",
        ] {
            assert!(text.parse::<Cut>().is_err(), "{text}");
        }
    }
}
