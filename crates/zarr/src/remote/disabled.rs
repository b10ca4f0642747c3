//! What stands in for remote stores without the cargo feature `remote`.
//!
//! Neither type has any value, so only [`Remote::at`] can ever be called.

use std::{convert::Infallible, fmt, path::Path};

use fieldpack_runtime::{OutputRequest, Result, bail};

use super::url::Url;
use crate::storage::{ByteRange, Destination, Storage, Upload, Version};

/// A store at an `s3://`, `http://` or `https://` URL. This build cannot reach any.
pub struct Remote {
    never: Infallible,
}

impl Remote {
    /// Returns `None` if `path` is not a URL, and an error if it is.
    pub fn at(path: &Path) -> Result<Option<Self>> {
        match Url::parse(path)? {
            None => Ok(None),
            Some(url) => bail!(
                Unsupported,
                "{url}: a store at a URL needs the cargo feature \"remote\", which this build lacks"
            ),
        }
    }
}

impl fmt::Display for Remote {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.never {}
    }
}

impl Storage for Remote {
    fn read(&self, _: &str, _: &ByteRange, _: &mut Vec<u8>) -> Result<Option<Version>> {
        match self.never {}
    }

    fn folders(&self, _: &str) -> Result<Vec<String>> {
        match self.never {}
    }

    fn bridged_gap(&self) -> u64 {
        match self.never {}
    }
}

/// A store that is being built in S3. This build cannot make any.
pub struct RemoteStaging {
    never: Infallible,
}

impl RemoteStaging {
    /// Would check that the output may be written.
    pub fn begin(remote: Remote, _request: OutputRequest) -> Result<Self> {
        match remote.never {}
    }

    /// Would replace the output.
    pub fn commit(&self) -> Result<()> {
        match self.never {}
    }

    /// Would remove what was staged.
    pub fn discard(&self) -> Result<()> {
        match self.never {}
    }
}

impl Destination for RemoteStaging {
    fn create(&self, _: &str) -> Result<Box<dyn Upload + '_>> {
        match self.never {}
    }
}

#[cfg(test)]
mod tests {
    use fieldpack_runtime::ErrorKind;

    use super::*;

    #[test]
    fn a_url_is_refused_with_the_name_of_the_feature() {
        assert!(Remote::at(Path::new("a.zarr")).unwrap().is_none());
        let refusal = Remote::at(Path::new("http://localhost/a.zarr"))
            .err()
            .unwrap();
        assert_eq!(refusal.kind(), ErrorKind::Unsupported);
        assert!(refusal.to_string().contains(r#"feature "remote""#));
    }
}
