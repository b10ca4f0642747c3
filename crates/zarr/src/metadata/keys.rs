//! How the index of a chunk or a shard becomes its key.

use std::fmt::Write;

use fieldpack_runtime::{Result, bail};
use serde_json::Value;

/// Zarr's two schemes of keys.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum KeyScheme {
    /// `c/1/2`, which Zarr v3 calls `default`.
    V3,
    /// `1.2`.
    V2,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct KeyEncoding {
    scheme: KeyScheme,
    /// `/` or `.`.
    pub separator: char,
    /// Whether the last axis is that of a string's characters, which is not stored as one.
    pub omits_last_axis: bool,
}

impl KeyEncoding {
    /// `c.1.2`, as we write it, so that an array is one folder.
    pub(crate) const FLAT: Self = Self {
        scheme: KeyScheme::V3,
        separator: '.',
        omits_last_axis: false,
    };

    /// Takes the scheme's usual separator, unless `separator` is a string.
    pub(super) fn parse(scheme: KeyScheme, separator: &Value) -> Result<Self> {
        let separator = match separator.as_str() {
            None if scheme == KeyScheme::V3 => '/',
            Some("/") => '/',
            None | Some(".") => '.',
            Some(text) => bail!(Unsupported, "the key separator {text:?} is not supported"),
        };
        Ok(Self {
            scheme,
            separator,
            omits_last_axis: false,
        })
    }

    /// The key of the object at `index`, in an array whose keys begin with `prefix`.
    pub(crate) fn key(self, prefix: &str, index: &[usize]) -> String {
        let mut rest = &index[..index.len() - usize::from(self.omits_last_axis)];
        let mut key = match self.scheme {
            KeyScheme::V3 => format!("{prefix}c"),
            // The one chunk of an array without axes is called 0.
            KeyScheme::V2 => format!("{prefix}{}", rest.split_off_first().unwrap_or(&0)),
        };
        for number in rest {
            _ = write!(key, "{}{number}", self.separator);
        }
        key
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_those_of_the_specification() {
        let v3 = KeyEncoding::parse(KeyScheme::V3, &Value::Null).unwrap();
        assert_eq!(v3.key("rho/", &[1, 23, 45]), "rho/c/1/23/45");
        assert_eq!(v3.key("", &[]), "c");
        let v2 = KeyEncoding::parse(KeyScheme::V2, &Value::Null).unwrap();
        assert_eq!(v2.key("rho/", &[1, 23, 45]), "rho/1.23.45");
        assert_eq!(v2.key("", &[]), "0");
        assert_eq!(KeyEncoding::FLAT.key("", &[1, 2]), "c.1.2");
        assert!(KeyEncoding::parse(KeyScheme::V2, &"-".into()).is_err());
    }
}
