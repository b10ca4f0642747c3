//! Whole objects from a server that does not send ranges, kept in temporary files without names.
//!
//! Otherwise a shard would be downloaded again for each of its chunks.

use std::{
    fs::File,
    os::unix::fs::FileExt,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use object_store::client::{HttpError, HttpResponse};
use reqwest::header::{
    ETAG, HeaderMap, HeaderValue, IF_MODIFIED_SINCE, IF_NONE_MATCH, LAST_MODIFIED,
};
use tokio::sync::OnceCell;

use super::{
    Refusal,
    download::{download, unusable},
};

/// Each is an open file.
const MAX_COPIES: usize = 64;
/// The latest copy is kept whatever its size.
const MAX_BYTES: u64 = 1 << 30;

/// The copies that were used lately.
#[derive(Debug, Default)]
pub(super) struct Copies {
    latest_first: Mutex<Vec<Arc<ObjectCopy>>>,
}

/// One version of an object.
#[derive(Debug)]
pub(super) struct ObjectCopy {
    url: String,
    pub validators: Validators,
    /// One request downloads it, and the others wait for that.
    content: OnceCell<Content>,
}

#[derive(Debug)]
pub(super) struct Content {
    file: File,
    pub size: u64,
}

/// The headers by which a server tells the versions of an object apart.
#[derive(Debug, PartialEq)]
pub(super) struct Validators {
    tag: Option<HeaderValue>,
    modified: Option<HeaderValue>,
}

impl Validators {
    fn of(response: &HttpResponse) -> Self {
        Self {
            tag: response.headers().get(ETAG).cloned(),
            modified: response.headers().get(LAST_MODIFIED).cloned(),
        }
    }

    fn are_missing(&self) -> bool {
        self.tag.is_none() && self.modified.is_none()
    }

    /// Makes a request ask for the status 304 if the object still has this version.
    pub(super) fn add_to_request(&self, headers: &mut HeaderMap) {
        if let Some(tag) = &self.tag {
            headers.insert(IF_NONE_MATCH, tag.clone());
        }
        if let Some(modified) = &self.modified {
            headers.insert(IF_MODIFIED_SINCE, modified.clone());
        }
    }

    pub(super) fn add_to_reply(&self, headers: &mut HeaderMap) {
        if let Some(tag) = &self.tag {
            headers.insert(ETAG, tag.clone());
        }
        if let Some(modified) = &self.modified {
            headers.insert(LAST_MODIFIED, modified.clone());
        }
    }
}

impl ObjectCopy {
    /// It is `None` until the download has ended.
    pub(super) fn content(&self) -> Option<&Content> {
        self.content.get()
    }

    /// Takes the content from `response`, unless it is there already or under way.
    pub(super) async fn fill(
        &self,
        response: HttpResponse,
        max_size: u64,
    ) -> Result<&Content, HttpError> {
        let save = async || {
            let file = tempfile::tempfile().map_err(unusable)?;
            let size = download(response, &file, max_size).await?;
            Ok(Content { file, size })
        };
        self.content.get_or_try_init(save).await
    }
}

impl Content {
    pub(super) fn read(&self, offset: u64, length: u64) -> Result<Vec<u8>, Refusal> {
        let mut bytes = vec![0; length as usize];
        self.file
            .read_exact_at(&mut bytes, offset)
            .map_err(unusable)?;
        Ok(bytes)
    }
}

impl Copies {
    fn lock(&self) -> MutexGuard<'_, Vec<Arc<ObjectCopy>>> {
        self.latest_first
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// The whole copy of the object at `url`, if there is one. It may be out of date.
    pub(super) fn find(&self, url: &str) -> Option<Arc<ObjectCopy>> {
        let mut copies = self.lock();
        let is_wanted = |copy: &Arc<ObjectCopy>| copy.url == url && copy.content().is_some();
        let position = copies.iter().position(is_wanted)?;
        copies[..=position].rotate_right(1);
        Some(copies[0].clone())
    }

    /// The copy of the version that `response` brings, which may be yet to be filled.
    pub(super) fn place_for(&self, url: &str, response: &HttpResponse) -> Arc<ObjectCopy> {
        let validators = Validators::of(response);
        let mut copies = self.lock();
        let is_same = |copy: &&Arc<ObjectCopy>| copy.url == url && copy.validators == validators;
        if let Some(known) = copies.iter().find(is_same) {
            return known.clone();
        }
        copies.retain(|copy| copy.url != url);
        let latest = Arc::new(ObjectCopy {
            url: url.into(),
            validators,
            content: OnceCell::new(),
        });
        // Nothing could show later whether such a copy is still right.
        if latest.validators.are_missing() {
            return latest;
        }
        copies.insert(0, latest.clone());
        copies.truncate(MAX_COPIES);
        let mut bytes = 0;
        copies.retain(|copy| {
            bytes += copy.content().map_or(0, |content| content.size);
            bytes <= MAX_BYTES
        });
        latest
    }
}
