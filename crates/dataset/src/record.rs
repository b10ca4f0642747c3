//! How faithful stored values are to their first source.

use serde::{Deserialize, Serialize};

/// How faithful a stored array is. All errors count from the first source, through any repacking.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// The setting that it was packed with, as in `--bound`.
    pub bound: String,
    /// `|error| ≤ abs_bound + rel_bound × |value|`. ZFP's own modes promise neither.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub abs_bound: Option<f64>,
    /// See `abs_bound`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rel_bound: Option<f64>,
    /// The largest error found.
    pub max_error: f64,
    /// The largest error found as a fraction of its value, under `rel_value`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_rel_error: Option<f64>,
    /// The finite values that were kept exact as fill markers.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub markers: Vec<f64>,
    /// The settings of the lossy stores that it was repacked from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_bound: Option<String>,
    /// The size of all its chunks and shard indexes.
    pub stored_bytes: u64,
}

/// `|error| ≤ absolute + relative × |value|`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ErrorLimits {
    /// In the units of the values.
    pub absolute: f64,
    /// As a fraction of each value.
    pub relative: f64,
}

impl Record {
    const LOSSLESS: &str = "lossless";

    /// That of values which are as their first source has them.
    pub fn lossless() -> Self {
        Self {
            bound: Self::LOSSLESS.into(),
            ..Self::default()
        }
    }

    /// Whether the values are those of the first source, to the bit.
    pub fn is_lossless(&self) -> bool {
        self.bound == Self::LOSSLESS && self.source_bound.is_none()
    }

    /// What any error is known to be within.
    pub fn limits(&self) -> ErrorLimits {
        match (self.abs_bound, self.rel_bound) {
            (None, None) => ErrorLimits {
                absolute: self.max_error,
                relative: 0.0,
            },
            (abs, rel) => ErrorLimits {
                absolute: abs.unwrap_or(0.0),
                relative: rel.unwrap_or(0.0),
            },
        }
    }

    /// For a variable that is stored as several arrays, under one setting.
    pub fn with(mut self, other: &Self) -> Self {
        let larger = |a: Option<f64>, b: Option<f64>| a.into_iter().chain(b).reduce(f64::max);
        self.abs_bound = larger(self.abs_bound, other.abs_bound);
        self.max_rel_error = larger(self.max_rel_error, other.max_rel_error);
        self.max_error = self.max_error.max(other.max_error);
        self.stored_bytes = self.stored_bytes.saturating_add(other.stored_bytes);
        self
    }

    /// What holds for the values of both, which may have been packed with different settings.
    pub fn or(self, other: &Self) -> Self {
        let ErrorLimits { absolute, relative } = self.limits();
        let other_limits = other.limits();
        let own_settings = self.settings();
        let mut settings: Vec<&str> = own_settings.split(" or ").collect();
        let other_settings = other.settings();
        settings.extend(other_settings.split(" or "));
        settings.sort_unstable();
        settings.dedup();
        Self {
            bound: settings.join(" or "),
            abs_bound: Some(absolute.max(other_limits.absolute)),
            rel_bound: Some(relative.max(other_limits.relative)).filter(|&relative| relative > 0.0),
            max_error: self.max_error.max(other.max_error),
            ..Self::default()
        }
    }

    /// Adds what the source had lost already.
    pub fn after(self, source: &Self) -> Self {
        let ErrorLimits { absolute, relative } = self.limits();
        let earlier = source.limits();
        Self {
            abs_bound: Some((absolute + earlier.absolute * (1.0 + relative)).min(f64::MAX)),
            rel_bound: Some(relative + earlier.relative * (1.0 + relative))
                .filter(|&relative| relative > 0.0),
            max_error: (self.max_error + source.max_error).min(f64::MAX),
            max_rel_error: None,
            source_bound: Some(source.settings()),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_with_different_settings_share_the_widest_bounds() {
        let absolute = Record {
            bound: "abs:1e-1".into(),
            abs_bound: Some(0.1),
            ..Record::default()
        };
        let relative = Record {
            bound: "rel-value:1e-2".into(),
            rel_bound: Some(0.01),
            ..Record::default()
        };
        let both = relative.or(&absolute).or(&absolute);
        assert_eq!(
            both.limits(),
            ErrorLimits {
                absolute: 0.1,
                relative: 0.01
            }
        );
        assert_eq!(both.bound, "abs:1e-1 or rel-value:1e-2");
    }
}
