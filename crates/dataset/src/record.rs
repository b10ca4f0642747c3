//! How faithful stored values are to their first source.
//!
//! A store may be packed from another store. Its errors still count from the *first source*, which
//! is the simulation's output, so each packing adds to the record of the one before.

use serde::{Deserialize, Serialize};

/// The setting under which nothing is lost.
const LOSSLESS: &str = "lossless";
/// What stands between the settings of values that were packed in different ways.
const ALTERNATIVES: &str = " or ";

/// How faithful a stored array is. All errors count from the first source, through any repacking.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// The setting that the array was packed with, as in `--bound`.
    pub bound: String,
    /// The promise is `|error| ≤ abs_bound + rel_bound × |value|`. ZFP's own modes promise neither.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub abs_bound: Option<f64>,
    /// See `abs_bound`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rel_bound: Option<f64>,
    /// An error up to this is allowed however small the value is, in place of the above.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub floor: Option<f64>,
    /// The largest error found.
    pub max_error: f64,
    /// The largest error found as a fraction of its value, under `rel_value` without a floor.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_rel_error: Option<f64>,
    /// The finite values that were kept exact as [fill markers](crate::markers).
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub markers: Vec<f64>,
    /// The settings of the lossy stores that the array was repacked from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_bound: Option<String>,
    /// The size of all its chunks and shard indexes.
    pub stored_bytes: u64,
}

/// A limit on errors: `|error| ≤ absolute + relative × |value|`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ErrorLimits {
    /// In the units of the values.
    pub absolute: f64,
    /// As a fraction of each value.
    pub relative: f64,
}

impl Record {
    /// The record of values that are as their first source has them.
    pub fn lossless() -> Self {
        Self {
            bound: LOSSLESS.into(),
            ..Self::default()
        }
    }

    /// Whether the values are those of the first source, to the bit.
    pub fn is_lossless(&self) -> bool {
        self.bound == LOSSLESS && self.source_bound.is_none()
    }

    /// What any error is known to be within: the promised bounds, or else the largest error found.
    ///
    /// A floor counts as an absolute part, so that the limits of several packings can be added.
    pub fn limits(&self) -> ErrorLimits {
        if self.abs_bound.is_none() && self.rel_bound.is_none() {
            return ErrorLimits {
                absolute: self.max_error,
                relative: 0.0,
            };
        }
        ErrorLimits {
            absolute: self.abs_bound.unwrap_or(0.0) + self.floor.unwrap_or(0.0),
            relative: self.rel_bound.unwrap_or(0.0),
        }
    }

    /// Takes in another array of the same variable, which was packed under the same setting.
    pub fn with(mut self, other: &Self) -> Self {
        self.abs_bound = larger(self.abs_bound, other.abs_bound);
        self.floor = larger(self.floor, other.floor);
        self.max_rel_error = larger(self.max_rel_error, other.max_rel_error);
        self.max_error = self.max_error.max(other.max_error);
        self.markers.extend(&other.markers);
        self.markers.sort_by(f64::total_cmp);
        self.markers.dedup();
        self.stored_bytes = self.stored_bytes.saturating_add(other.stored_bytes);
        self
    }

    /// What holds for the values of both records, which may have different settings, as the steps
    /// of a series can.
    pub fn or(self, other: &Self) -> Self {
        if self.has_settings_of(other) {
            return Self {
                stored_bytes: 0,
                ..self.with(other)
            };
        }
        let both_settings = [self.settings(), other.settings()].join(ALTERNATIVES);
        let mut settings: Vec<&str> = both_settings.split(ALTERNATIVES).collect();
        settings.sort_unstable();
        settings.dedup();

        let limits = self.limits();
        let other_limits = other.limits();
        Self {
            bound: settings.join(ALTERNATIVES),
            abs_bound: Some(limits.absolute.max(other_limits.absolute)),
            rel_bound: if_positive(limits.relative.max(other_limits.relative)),
            max_error: self.max_error.max(other.max_error),
            ..Self::default()
        }
    }

    /// The record of an array that had this one, once it has grown by values that have `later`.
    pub fn continued_by(self, later: &Self) -> Self {
        if later.is_lossless() || self.has_settings_of(later) {
            return self.with(later);
        }
        if self.is_lossless() {
            return later.clone().with(&self);
        }
        let both = self.clone().with(later);
        let setting_alone = |record: &Self| Self {
            source_bound: None,
            ..record.clone()
        };
        Self {
            source_bound: self.source_bound.clone().or(later.source_bound.clone()),
            markers: both.markers,
            stored_bytes: both.stored_bytes,
            ..setting_alone(&self).or(&setting_alone(later))
        }
    }

    fn has_settings_of(&self, other: &Self) -> bool {
        self.bound == other.bound
            && self.source_bound == other.source_bound
            && self.rel_bound == other.rel_bound
    }

    /// Adds what `source`, from which these values were packed, had lost already.
    pub fn after(self, source: &Self) -> Self {
        let later = self.limits();
        let earlier = source.limits();
        // The later relative bound was applied to values that had the earlier error in them.
        let growth = 1.0 + later.relative;
        // JSON has no infinity, so the sums stop at the largest float.
        Self {
            abs_bound: Some((later.absolute + earlier.absolute * growth).min(f64::MAX)),
            rel_bound: if_positive(later.relative + earlier.relative * growth),
            max_error: (self.max_error + source.max_error).min(f64::MAX),
            floor: None,
            max_rel_error: None,
            source_bound: Some(source.settings()),
            ..self
        }
    }

    /// What holds for means of these values. Values of both signs can cancel where their errors do
    /// not, so a relative bound gives way to the largest error found.
    pub fn of_means(self) -> Self {
        if self.rel_bound.is_none() {
            return self;
        }
        Self {
            abs_bound: Some(self.max_error),
            rel_bound: None,
            floor: None,
            max_rel_error: None,
            ..self
        }
    }

    /// Every setting that the values have been through, the earliest first.
    pub fn settings(&self) -> String {
        match &self.source_bound {
            Some(earlier) => format!("{earlier} + {}", self.bound),
            None => self.bound.clone(),
        }
    }
}

/// The larger of two numbers, of which either may be unknown.
fn larger(first: Option<f64>, second: Option<f64>) -> Option<f64> {
    match (first, second) {
        (Some(first), Some(second)) => Some(first.max(second)),
        _ => first.or(second),
    }
}

fn if_positive(bound: f64) -> Option<f64> {
    (bound > 0.0).then_some(bound)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn absolute(bound: f64) -> Record {
        Record {
            bound: format!("abs:{bound}"),
            abs_bound: Some(bound),
            ..Record::default()
        }
    }

    fn relative(bound: f64) -> Record {
        Record {
            bound: format!("rel-value:{bound}"),
            rel_bound: Some(bound),
            ..Record::default()
        }
    }

    #[test]
    fn steps_with_different_settings_share_the_widest_bounds() {
        let both = relative(0.01).or(&absolute(0.1)).or(&absolute(0.1));
        assert_eq!(both.limits().absolute, 0.1);
        assert_eq!(both.limits().relative, 0.01);
        assert_eq!(both.bound, "abs:0.1 or rel-value:0.01");
    }

    #[test]
    fn an_array_that_grows_keeps_the_promises_of_all_its_steps() {
        let exact = Record::lossless();
        assert_eq!(exact.clone().continued_by(&absolute(0.1)), absolute(0.1));
        assert_eq!(absolute(0.1).continued_by(&exact), absolute(0.1));

        let grown = exact.after(&absolute(2.0)).continued_by(&relative(0.5));
        assert_eq!(grown.limits().absolute, 2.0);
        assert_eq!(grown.limits().relative, 0.5);
        assert_eq!(grown.source_bound.as_deref(), Some("abs:2"));
    }

    #[test]
    fn repacking_allows_for_both_errors_at_their_worst() {
        let repacked = relative(0.25).after(&absolute(2.0));
        assert_eq!(repacked.settings(), "abs:2 + rel-value:0.25");

        let original = 8.0;
        let worst = (original + 2.0) * 1.25;
        let limits = repacked.limits();
        assert_eq!(
            limits.absolute + limits.relative * original,
            worst - original
        );
    }

    #[test]
    fn a_lossless_copy_of_a_lossy_store_is_lossy() {
        assert!(Record::lossless().is_lossless());
        let copy = Record::lossless().after(&absolute(2.0));
        assert!(!copy.is_lossless());
        assert_eq!(copy.limits().absolute, 2.0);
    }

    #[test]
    fn without_a_promise_the_largest_error_of_any_array_is_the_limit() {
        let measured = |max_error| Record {
            max_error,
            stored_bytes: 10,
            ..Record::default()
        };
        let both = measured(0.5).with(&measured(3.0));
        assert_eq!(both.limits().absolute, 3.0);
        assert_eq!(both.stored_bytes, 20);
    }
}
