//! Blocking requests to a server, through `object_store`, which signs and retries them.
//!
//! A *folder* is what some keys begin with, without the slash that follows it.

use std::{
    mem, process,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use fieldpack_runtime::{Error, ErrorKind, Result, error};
use futures_util::TryStreamExt;
pub(super) use object_store::path::Path as Key;
use object_store::{
    ClientOptions, ObjectMeta, ObjectStore, RetryConfig, aws::AmazonS3Builder, http::HttpBuilder,
};
use tokio::runtime::{self, Runtime};

use super::url::{Scheme, Url};

/// How many requests to have under way at once.
pub(super) const CONCURRENCY: usize = 16;
const MAX_RETRIES: usize = 5;
const RETRY_TIMEOUT: Duration = Duration::from_mins(1);

/// It connects at its first request, and again after a `fork`.
pub(super) struct Client {
    pub url: Url,
    connection: Mutex<Option<Arc<Connection>>>,
}

struct Connection {
    /// The process that made it, and that alone has the runtime's threads.
    process: u32,
    /// It is `None` only while this is dropped.
    runtime: Option<Runtime>,
    store: Box<dyn ObjectStore>,
}

impl Connection {
    fn new(store: Box<dyn ObjectStore>) -> Result<Self> {
        let runtime = runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()?;
        Ok(Self {
            process: process::id(),
            runtime: Some(runtime),
            store,
        })
    }

    fn is_of_this_process(&self) -> bool {
        self.process == process::id()
    }
}

impl Drop for Connection {
    /// A forked child has none of the runtime's threads, so it must not wait for them.
    fn drop(&mut self) {
        match self.runtime.take() {
            Some(runtime) if self.is_of_this_process() => runtime.shutdown_background(),
            runtime => mem::forget(runtime),
        }
    }
}

impl Client {
    pub(super) fn new(url: Url) -> Self {
        Self {
            url,
            connection: Mutex::default(),
        }
    }

    /// A client whose requests go to `store`, and not to the server at `url`.
    #[cfg(test)]
    pub(super) fn connected_to(url: Url, store: impl ObjectStore) -> Result<Self> {
        let connection = Arc::new(Connection::new(Box::new(store))?);
        Ok(Self {
            url,
            connection: Mutex::new(Some(connection)),
        })
    }

    /// Makes a request, and waits for its reply.
    pub(super) fn request<T>(
        &self,
        send: impl AsyncFnOnce(&dyn ObjectStore) -> object_store::Result<T>,
    ) -> Result<T> {
        let connection = self.connection()?;
        let Some(runtime) = &connection.runtime else {
            return Err(error!(Io, "the connection is closed"));
        };
        runtime
            .block_on(send(&*connection.store))
            .map_err(convert_error)
    }

    /// As [`Client::request`], but a missing object is `None`.
    pub(super) fn request_if_exists<T>(
        &self,
        send: impl AsyncFnOnce(&dyn ObjectStore) -> object_store::Result<T>,
    ) -> Result<Option<T>> {
        match self.request(send) {
            Ok(reply) => Ok(Some(reply)),
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(cause),
        }
    }

    /// The objects in a folder, and below it.
    pub(super) fn objects_in(&self, folder: &str) -> Result<Vec<ObjectMeta>> {
        let prefix = key_in(folder, "")?;
        self.request(async |store| store.list(Some(&prefix)).try_collect().await)
    }

    fn connection(&self) -> Result<Arc<Connection>> {
        let mut current = self
            .connection
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if let Some(connection) = &*current
            && connection.is_of_this_process()
        {
            return Ok(connection.clone());
        }
        let store = build_store(&self.url).map_err(convert_error)?;
        let connection = Arc::new(Connection::new(store)?);
        *current = Some(connection.clone());
        Ok(connection)
    }
}

fn build_store(url: &Url) -> object_store::Result<Box<dyn ObjectStore>> {
    #[allow(deprecated, reason = "ring lacks only post-quantum key exchange")]
    let provider = rustls::crypto::ring::default_provider();
    // This fails only if the process has a provider already, and then that one serves.
    _ = provider.install_default();

    let retry = RetryConfig {
        max_retries: MAX_RETRIES,
        retry_timeout: RETRY_TIMEOUT,
        ..RetryConfig::default()
    };
    if url.scheme == Scheme::S3 {
        let builder = AmazonS3Builder::from_env().with_url(&url.text);
        return Ok(Box::new(builder.with_retry(retry).build()?));
    }
    let options = ClientOptions::new().with_allow_http(url.scheme == Scheme::Http);
    let builder = HttpBuilder::new()
        .with_url(&url.text)
        .with_client_options(options);
    Ok(Box::new(builder.with_retry(retry).build()?))
}

fn convert_error(cause: object_store::Error) -> Error {
    use object_store::Error::{AlreadyExists, NotFound, Precondition};
    match cause {
        NotFound { .. } => error!(NotFound, "there is no such object"),
        AlreadyExists { .. } | Precondition { .. } => error!(Exists, "it exists"),
        _ => {
            // The message may quote a server's page, and ours have one line.
            let message = cause.to_string();
            let words: Vec<&str> = message.split_whitespace().collect();
            error!(Io, "{}", words.join(" "))
        }
    }
}

/// The full key of the object that has `key` within `folder`.
pub(super) fn key_in(folder: &str, key: &str) -> Result<Key> {
    Key::parse(format!("{folder}/{key}")).map_err(|cause| error!(Unsupported, "{cause}"))
}
