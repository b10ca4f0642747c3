//! Stores in S3 and on web servers, through `object_store`, which signs and retries the requests.

mod staging;

use std::{
    fmt,
    num::NonZero,
    path::Path,
    sync::{Arc, Mutex, OnceLock, PoisonError},
    time::Duration,
};

use fieldpack_runtime::{Context, Error, Result, ensure, error};
use futures_util::TryStreamExt;
use object_store::{
    ClientOptions, GetOptions, GetRange, ObjectMeta, ObjectStore, RetryConfig,
    aws::AmazonS3Builder, http::HttpBuilder, path::Path as Key,
};
pub use staging::RemoteStaging;
use tokio::runtime::Runtime;
use twox_hash::XxHash3_128;

use crate::{ByteRange, Storage, Version};

/// A store at an `s3://`, `http://` or `https://` URL. S3 takes its settings from the `AWS_*`
/// environment variables.
pub struct Remote {
    url: String,
    /// The key of the store's root in its bucket. Over HTTP it is part of the client's URL.
    root: String,
    connection: Mutex<Option<Arc<Connection>>>,
    /// The key of the root's metadata, and the version that the store was opened at.
    opened: OnceLock<(String, Version)>,
}

struct Connection {
    process: u32,
    runtime: Option<Runtime>,
    client: Box<dyn ObjectStore>,
}

impl Drop for Connection {
    /// A forked child has none of the runtime's threads, so it must not wait for them.
    fn drop(&mut self) {
        match self.runtime.take() {
            Some(runtime) if self.process == std::process::id() => runtime.shutdown_background(),
            runtime => std::mem::forget(runtime),
        }
    }
}

fn remote_error(cause: object_store::Error) -> Error {
    match cause {
        object_store::Error::NotFound { .. } => error!(NotFound, "there is no such object"),
        object_store::Error::AlreadyExists { .. } | object_store::Error::Precondition { .. } => {
            error!(Exists, "it exists")
        }
        cause => {
            error!(
                Io,
                "{}",
                cause
                    .to_string()
                    .split_whitespace()
                    .collect::<Vec<_>>()
                    .join(" ")
            )
        }
    }
}

impl Remote {
    /// `None` if `path` is not a URL.
    pub fn at(path: &Path) -> Result<Option<Self>> {
        let url = path.to_str().unwrap_or_default().trim_end_matches('/');
        let Some((scheme, rest)) = url
            .split_once("://")
            .filter(|parts| parts.0.bytes().all(|byte| byte.is_ascii_alphanumeric()))
        else {
            return Ok(None);
        };
        ensure!(
            ["s3", "http", "https"].contains(&scheme),
            Unsupported,
            "{scheme}:// is not supported: use s3://, http:// or https://"
        );
        let (host, root) = rest.split_once('/').unwrap_or((rest, ""));
        // Messages name the URL, so it must hold no secret.
        ensure!(
            !host.contains('@') && !rest.contains('?'),
            Usage,
            "a store's URL cannot have a password or a query"
        );
        let root = if scheme == "s3" { root } else { "" };
        Ok(Some(Self {
            url: url.into(),
            root: root.into(),
            connection: Mutex::default(),
            opened: OnceLock::new(),
        }))
    }

    fn connect(&self) -> Result<Connection> {
        #[allow(deprecated, reason = "ring lacks only post-quantum key exchange")]
        let provider = rustls::crypto::ring::default_provider();
        // It fails only if the process has a provider already, and then that one serves.
        _ = provider.install_default();
        let retry = RetryConfig {
            max_retries: 5,
            retry_timeout: Duration::from_mins(1),
            ..RetryConfig::default()
        };
        let client: Box<dyn ObjectStore> = if self.url.starts_with("s3") {
            Box::new(
                AmazonS3Builder::from_env()
                    .with_url(&self.url)
                    .with_retry(retry)
                    .build()
                    .map_err(remote_error)?,
            )
        } else {
            let options = ClientOptions::new().with_allow_http(self.url.starts_with("http:"));
            Box::new(
                HttpBuilder::new()
                    .with_url(&self.url)
                    .with_client_options(options)
                    .with_retry(retry)
                    .build()
                    .map_err(remote_error)?,
            )
        };
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()?;
        Ok(Connection {
            process: std::process::id(),
            runtime: Some(runtime),
            client,
        })
    }

    /// The objects in a folder of the bucket, and below it.
    fn objects_in(&self, folder: &str) -> Result<Vec<ObjectMeta>> {
        let prefix = key_in(folder, "")?;
        self.request(async |client| client.list(Some(&prefix)).try_collect().await)
    }

    /// Waits for a request, on a connection of this process's own.
    fn request<T>(
        &self,
        send: impl AsyncFnOnce(&dyn ObjectStore) -> object_store::Result<T>,
    ) -> Result<T> {
        let connection = {
            let mut current = self
                .connection
                .lock()
                .unwrap_or_else(PoisonError::into_inner);
            match current
                .clone()
                .filter(|connection| connection.process == std::process::id())
            {
                Some(connection) => connection,
                None => current.insert(Arc::new(self.connect()?)).clone(),
            }
        };
        let runtime = connection
            .runtime
            .as_ref()
            .ok_or_else(|| error!(Io, "the connection is closed"))?;
        runtime
            .block_on(send(&*connection.client))
            .map_err(remote_error)
    }
}

fn key_in(folder: &str, key: &str) -> Result<Key> {
    Key::parse(format!("{folder}/{key}")).map_err(|cause| error!(Unsupported, "{cause}"))
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.url)
    }
}

impl Storage for Remote {
    fn read(&self, key: &str, range: &ByteRange, buffer: &mut Vec<u8>) -> Result<Option<Version>> {
        let mut read = || {
            let wanted = match range {
                ByteRange::All(_) | ByteRange::Nothing => None,
                ByteRange::Span(span) => {
                    Some(GetRange::Bounded(span.start..span.end.max(span.start + 1)))
                }
                ByteRange::Suffix(length) => Some(GetRange::Suffix(*length)),
            };
            let (key, options) = (
                key_in(&self.root, key)?,
                GetOptions {
                    range: wanted,
                    ..GetOptions::default()
                },
            );
            let reply = match self.request(async |client| client.get_opts(&key, options).await) {
                Err(cause) if cause.kind() == fieldpack_runtime::ErrorKind::NotFound => {
                    return Ok(None);
                }
                reply => reply?,
            };
            let expected = range.within(reply.meta.size)?;
            // The servers behind one web address may each have their own tag for a file.
            let tag = reply
                .meta
                .e_tag
                .as_ref()
                .filter(|_| self.url.starts_with("s3"));
            let version = Version::of(reply.meta.size, (reply.meta.last_modified, tag));
            if *range == ByteRange::Nothing {
                buffer.clear();
                return Ok(Some(version));
            }
            let bytes = self.request(async |_| reply.bytes().await)?;
            let (got, length) = (bytes.len() as u64, expected.end - expected.start);
            ensure!(
                got == length,
                Io,
                "the server sent {got} bytes instead of {length}"
            );
            *buffer = bytes.into();
            Ok(Some(version))
        };
        read().about(format_args!("{self}/{key}"))
    }

    fn folders(&self, prefix: &str) -> Result<Vec<String>> {
        let folder = key_in(&self.root, prefix)?;
        let listing = self.request(async |client| client.list_with_delimiter(Some(&folder)).await);
        let listing = listing
            .about("it has no consolidated metadata, and cannot be listed")
            .about(self)?;
        Ok(listing
            .common_prefixes
            .iter()
            .filter_map(Key::filename)
            .map(String::from)
            .collect())
    }

    fn can_list(&self) -> bool {
        self.url.starts_with("s3")
    }

    fn staged(&self, run: &str) -> Result<Arc<dyn Storage>> {
        let url = format!("{self}.partial/{run}");
        let staged = Self::at(Path::new(&url))?.ok_or_else(|| error!(Usage, "{url}: not a URL"))?;
        Ok(Arc::new(staged))
    }

    fn fingerprint(&self) -> Result<Option<u128>> {
        if !self.can_list() {
            return Ok(None);
        }
        let mut hasher = XxHash3_128::new();
        for object in self.objects_in(&self.root).about(self)? {
            hasher.write(format!("{object:?}").as_bytes());
        }
        Ok(Some(hasher.finish_128()))
    }

    fn remember_root(&self, key: &str, version: Version) {
        _ = self.opened.set((key.into(), version));
    }

    fn expect_unchanged(&self) -> Result<()> {
        let Some((key, opened)) = self.opened.get() else {
            return Ok(());
        };
        let now = self.read(key, &ByteRange::Nothing, &mut Vec::new())?;
        ensure!(
            now == Some(*opened),
            Io,
            "{self}: it has changed since it was opened"
        );
        Ok(())
    }

    fn bridged_gap(&self) -> u64 {
        1 << 20
    }

    fn concurrency(&self) -> Option<NonZero<usize>> {
        NonZero::new(16)
    }
}
