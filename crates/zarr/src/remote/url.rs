//! Tells the URL of a store from a path, and takes it apart.

use std::{fmt, path::Path};

use fieldpack_runtime::{Result, bail, ensure};

/// The URL of a store. It holds no secret, so messages may show it.
#[derive(Debug)]
#[cfg_attr(
    not(feature = "remote"),
    allow(dead_code, reason = "only its text is used then")
)]
pub(super) struct Url {
    /// It has no slash at its end.
    pub text: String,
    pub scheme: Scheme,
    /// The key of the store's root in its bucket. It is empty over HTTP, where the client's address
    /// has the whole path.
    pub root: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Scheme {
    S3,
    Http,
    Https,
}

impl Url {
    /// Returns `None` if `path` is not a URL.
    pub(super) fn parse(path: &Path) -> Result<Option<Self>> {
        let text = path.to_str().unwrap_or_default().trim_end_matches('/');
        let Some((scheme, rest)) = text.split_once("://") else {
            return Ok(None);
        };
        if !scheme.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return Ok(None);
        }
        let scheme = match scheme {
            "s3" => Scheme::S3,
            "http" => Scheme::Http,
            "https" => Scheme::Https,
            _ => bail!(
                Unsupported,
                "{scheme}:// is not supported: use s3://, http:// or https://"
            ),
        };
        let (host, key) = rest.split_once('/').unwrap_or((rest, ""));
        ensure!(
            !host.contains('@') && !rest.contains('?'),
            Usage,
            "a store's URL cannot have a password or a query"
        );
        let root = if scheme == Scheme::S3 { key } else { "" };
        Ok(Some(Self {
            text: text.into(),
            scheme,
            root: root.into(),
        }))
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Option<Url>> {
        Url::parse(Path::new(text))
    }

    #[test]
    fn only_a_url_in_s3_has_a_root() {
        let url = parse("s3://bucket/runs/a.zarr/").unwrap().unwrap();
        assert_eq!(url.text, "s3://bucket/runs/a.zarr");
        assert_eq!(url.root, "runs/a.zarr");
        assert_eq!(parse("http://localhost/a.zarr").unwrap().unwrap().root, "");
    }

    #[test]
    fn a_path_is_no_url() {
        assert!(parse("runs/a.zarr").unwrap().is_none());
        assert!(parse("odd/name://a.zarr").unwrap().is_none());
    }

    #[test]
    fn a_secret_is_refused_and_not_repeated() {
        for text in [
            "https://me:secret@localhost/a.zarr",
            "https://localhost/a.zarr?secret",
        ] {
            assert!(!parse(text).unwrap_err().to_string().contains("secret"));
        }
    }
}
