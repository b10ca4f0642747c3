//! Reads a store in S3 or on a web server.

use std::{
    fmt,
    num::NonZero,
    path::Path,
    sync::{Arc, OnceLock},
};

use fieldpack_runtime::{Context, Error, Result, bail, ensure};
use futures_util::TryStreamExt;
use object_store::{GetOptions, GetRange, GetResult, ObjectMeta};
use twox_hash::XxHash3_128;

use super::{
    client::{CONCURRENCY, Client, Key, key_in},
    settings::FORBIDDEN_IS_MISSING,
    transport::ObjectRequest,
    url::{Scheme, Url},
};
use crate::storage::{ByteRange, Storage, Version, is_forbidden};

/// So many unwanted bytes come sooner than the reply to another request.
const BRIDGED_GAP: u64 = 1 << 20;
/// The largest object that is taken whole from a server that does not send ranges.
const MAX_COPY_SIZE: u64 = 8 << 30;

/// A store at an `s3://`, `http://` or `https://` URL. S3 takes its settings from the `AWS_*`
/// environment variables.
pub struct Remote {
    pub(super) client: Client,
    opened_root: OnceLock<OpenedRoot>,
}

/// The root's metadata, as it was when the store was opened.
struct OpenedRoot {
    key: String,
    version: Version,
}

impl Remote {
    /// Returns `None` if `path` is not a URL. Nothing is requested yet.
    pub fn at(path: &Path) -> Result<Option<Self>> {
        let Some(url) = Url::parse(path)? else {
            return Ok(None);
        };
        Ok(Some(Self::with_client(Client::new(url)?)))
    }

    pub(super) fn with_client(client: Client) -> Self {
        Self {
            client,
            opened_root: OnceLock::new(),
        }
    }

    fn is_s3(&self) -> bool {
        self.client.url.scheme == Scheme::S3
    }

    fn version_of(&self, object: &ObjectMeta) -> Version {
        // The servers behind one web address may each have their own tag for a file.
        let tag = if self.is_s3() {
            object.e_tag.as_ref()
        } else {
            None
        };
        Version::of(object.size, (object.last_modified, tag))
    }

    fn read_object(
        &self,
        key: &str,
        range: &ByteRange,
        buffer: &mut Vec<u8>,
    ) -> Result<Option<Version>> {
        let key = key_in(&self.client.url.root, key)?;
        let mut options = GetOptions {
            range: requested_range(range),
            ..GetOptions::default()
        };
        let max_size = match *range {
            ByteRange::All(limit) => limit,
            _ => MAX_COPY_SIZE,
        };
        options.extensions.insert(ObjectRequest { max_size });
        let reply = self
            .client
            .request_if_exists(async |store| store.get_opts(&key, options).await)?;
        let Some(reply) = reply else {
            return Ok(None);
        };
        let span = range.within(reply.meta.size)?;
        let version = self.version_of(&reply.meta);
        if *range == ByteRange::Nothing {
            buffer.clear();
            return Ok(Some(version));
        }
        let expected = span.end - span.start;
        self.client
            .request(async |_| receive(reply, expected, buffer).await)?;
        let received = buffer.len() as u64;
        ensure!(
            received == expected,
            Io,
            "the server sent {received} bytes instead of {expected}"
        );
        Ok(Some(version))
    }

    /// Succeeds if a forbidden object is to count as missing. That is never so by default, since a
    /// chunk would then read as fill just because it is private.
    fn excuse_forbidden(&self, cause: Error) -> Result<()> {
        let Some(root) = self.opened_root.get() else {
            return Err(cause);
        };
        if !self.client.settings.forbidden_is_missing {
            return Err(cause.with_advice(format_args!(
                "it is private, or it is missing from a bucket that may not be listed \
                 (if the whole store is open to you, set {FORBIDDEN_IS_MISSING}=true)"
            )));
        }
        // Credentials that have expired meanwhile would make all the rest of a store vanish.
        self.read_object(&root.key, &ByteRange::Nothing, &mut Vec::new())
            .map(drop)
    }
}

/// Makes `buffer` the body of `reply`. It stops early at one of more than `expected` bytes.
async fn receive(
    reply: GetResult,
    expected: u64,
    buffer: &mut Vec<u8>,
) -> object_store::Result<()> {
    buffer.clear();
    let mut pieces = reply.into_stream();
    while buffer.len() as u64 <= expected
        && let Some(piece) = pieces.try_next().await?
    {
        buffer.extend_from_slice(&piece);
    }
    Ok(())
}

fn requested_range(range: &ByteRange) -> Option<GetRange> {
    match range {
        ByteRange::All(_) | ByteRange::Nothing => None,
        // HTTP has no empty range.
        ByteRange::Span(span) => Some(GetRange::Bounded(span.start..span.end.max(span.start + 1))),
        ByteRange::Suffix(length) => Some(GetRange::Suffix(*length)),
    }
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.client.url.fmt(f)
    }
}

impl Storage for Remote {
    fn read(&self, key: &str, range: &ByteRange, buffer: &mut Vec<u8>) -> Result<Option<Version>> {
        let outcome = match self.read_object(key, range, buffer) {
            Err(cause) if is_forbidden(&cause) => self.excuse_forbidden(cause).map(|()| None),
            outcome => outcome,
        };
        outcome.about(format_args!("{self}/{key}"))
    }

    fn folders(&self, prefix: &str) -> Result<Vec<String>> {
        let folder = key_in(&self.client.url.root, prefix)?;
        let listing = self
            .client
            .request(async |store| store.list_with_delimiter(Some(&folder)).await);
        let listing = listing
            .about("it has no consolidated metadata, and cannot be listed")
            .about(self)?;
        let names = listing.common_prefixes.iter().filter_map(Key::filename);
        Ok(names.map(String::from).collect())
    }

    fn can_list(&self) -> bool {
        self.is_s3()
    }

    fn staged(&self, run: &str) -> Result<Arc<dyn Storage>> {
        let url = format!("{self}.partial/{run}");
        match Self::at(Path::new(&url))? {
            Some(staged) => Ok(Arc::new(staged)),
            None => bail!(Usage, "{url}: not a URL"),
        }
    }

    fn fingerprint(&self) -> Result<Option<u128>> {
        if !self.can_list() {
            return Ok(None);
        }
        let objects = match self.client.objects_in(&self.client.url.root) {
            Err(cause) if is_forbidden(&cause) => return Ok(None),
            objects => objects.about(self)?,
        };
        let mut hasher = XxHash3_128::new();
        for object in objects {
            hasher.write(format!("{object:?}").as_bytes());
        }
        Ok(Some(hasher.finish_128()))
    }

    fn remember_root(&self, key: &str, version: Version) {
        _ = self.opened_root.set(OpenedRoot {
            key: key.into(),
            version,
        });
    }

    fn expect_unchanged(&self) -> Result<()> {
        let Some(opened) = self.opened_root.get() else {
            return Ok(());
        };
        let current = self.read(&opened.key, &ByteRange::Nothing, &mut Vec::new())?;
        ensure!(
            current == Some(opened.version),
            Io,
            "{self}: it has changed since it was opened"
        );
        Ok(())
    }

    fn bridged_gap(&self) -> u64 {
        BRIDGED_GAP
    }

    fn concurrency(&self) -> Option<NonZero<usize>> {
        NonZero::new(CONCURRENCY)
    }
}
