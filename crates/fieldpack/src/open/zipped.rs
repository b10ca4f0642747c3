//! Finds a store in a zip file on a server.

use std::{path::Path, sync::Arc};

use fieldpack_runtime::Result;
use fieldpack_zarr::{Remote, ZipStorage, has_zip_name};

/// The store in the zip file at `url`. Returns `None` if that is no URL of one.
pub(super) fn zip_on_server(url: &Path) -> Result<Option<ZipStorage>> {
    let Some((folder, key)) = url.to_str().and_then(|url| url.rsplit_once('/')) else {
        return Ok(None);
    };
    if !has_zip_name(url) || Remote::at(url)?.is_none() {
        return Ok(None);
    }
    match Remote::at(Path::new(folder))? {
        Some(folder) => ZipStorage::in_object(Arc::new(folder), key),
        None => Ok(None),
    }
}
