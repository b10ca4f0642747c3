//! Blocking requests to a server, through `object_store`, which signs and retries them.
//!
//! A *folder* is what some keys begin with, without the slash that follows it.

use std::{
    mem, process,
    sync::{Arc, Mutex, PoisonError},
};

use fieldpack_runtime::{Error, ErrorKind, Result, error};
use futures_util::{
    FutureExt, TryStreamExt,
    future::{BoxFuture, Shared},
};
pub(super) use object_store::path::Path as Key;
use object_store::{
    ClientOptions, ObjectMeta, ObjectStore, RetryConfig, aws::AmazonS3Builder, http::HttpBuilder,
};
use tokio::runtime::{self, Runtime};

use super::{
    settings::{STALL_SECONDS, Settings},
    transport::{Connector, Refusal, has_stalled},
    url::{Scheme, Url},
};
use crate::storage::forbidden;

/// How many requests to have under way at once.
pub(super) const CONCURRENCY: usize = 16;
const MAX_RETRIES: usize = 5;
/// A request that has lasted as long as so many stalls is not tried again. A part of an upload may
/// take a third of that.
const STALLS_UNTIL_LAST_RETRY: u32 = 60;
/// A message may quote a server's page, of which no more than so many characters are shown.
const MAX_MESSAGE_LENGTH: usize = 600;

/// A request that runs in the background. Any of its clones can be waited for.
pub(super) type Transfer = Shared<BoxFuture<'static, Result<()>>>;

/// It connects at its first request, and again after a `fork`.
pub(super) struct Client {
    pub url: Url,
    pub settings: Settings,
    connection: Mutex<Option<Arc<Connection>>>,
}

struct Connection {
    /// The process that made it, and that alone has the runtime's threads.
    process: u32,
    /// It is `None` only while this is dropped.
    runtime: Option<Runtime>,
    store: Arc<dyn ObjectStore>,
}

impl Connection {
    fn new(store: Arc<dyn ObjectStore>) -> Result<Self> {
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

    fn runtime(&self) -> Result<&Runtime> {
        let runtime = self.runtime.as_ref();
        runtime.ok_or_else(|| error!(Io, "the connection is closed"))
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
    pub(super) fn new(url: Url) -> Result<Self> {
        Ok(Self {
            url,
            settings: Settings::from_environment()?,
            connection: Mutex::default(),
        })
    }

    /// A client whose requests go to `store`, and not to the server at `url`.
    #[cfg(test)]
    pub(super) fn connected_to(url: Url, store: impl ObjectStore) -> Result<Self> {
        let connection = Arc::new(Connection::new(Arc::new(store))?);
        Ok(Self {
            connection: Mutex::new(Some(connection)),
            ..Self::new(url)?
        })
    }

    /// Makes a request, and waits for its reply.
    pub(super) fn request<T>(
        &self,
        send: impl AsyncFnOnce(&dyn ObjectStore) -> object_store::Result<T>,
    ) -> Result<T> {
        let connection = self.connection()?;
        connection
            .runtime()?
            .block_on(send(&*connection.store))
            .map_err(convert_error)
    }

    /// Makes a request in the background.
    pub(super) fn start(
        &self,
        request: impl Future<Output = Result<()>> + Send + 'static,
    ) -> Result<Transfer> {
        let task = self.connection()?.runtime()?.spawn(request);
        let outcome = async { task.await.map_err(|cause| error!(Io, "{cause}"))? };
        Ok(outcome.boxed().shared())
    }

    pub(super) fn wait_for(&self, transfer: &Transfer) -> Result<()> {
        self.connection()?.runtime()?.block_on(transfer.clone())
    }

    /// For a request in the background, which can borrow nothing.
    pub(super) fn store(&self) -> Result<Arc<dyn ObjectStore>> {
        Ok(self.connection()?.store.clone())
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

    /// The objects in a folder, and below it, but for empty ones.
    ///
    /// Consoles and mounts mark a folder with an empty object. Its key mostly ends in a slash, but
    /// the library drops that. No member of a store is empty.
    pub(super) fn objects_in(&self, folder: &str) -> Result<Vec<ObjectMeta>> {
        let prefix = key_in(folder, "")?;
        let mut objects: Vec<ObjectMeta> =
            self.request(async |store| store.list(Some(&prefix)).try_collect().await)?;
        objects.retain(|object| object.size > 0 && object.location != prefix);
        Ok(objects)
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
        let store = build_store(&self.url, self.settings).map_err(convert_error)?;
        let connection = Arc::new(Connection::new(store)?);
        *current = Some(connection.clone());
        Ok(connection)
    }
}

fn build_store(url: &Url, settings: Settings) -> object_store::Result<Arc<dyn ObjectStore>> {
    #[allow(deprecated, reason = "ring lacks only post-quantum key exchange")]
    let provider = rustls::crypto::ring::default_provider();
    // This fails only if the process has a provider already, and then that one serves.
    _ = provider.install_default();

    let retry = RetryConfig {
        max_retries: MAX_RETRIES,
        retry_timeout: settings.stall * STALLS_UNTIL_LAST_RETRY,
        ..RetryConfig::default()
    };
    let connector = Connector {
        stall: settings.stall,
    };
    if url.scheme == Scheme::S3 {
        let builder = AmazonS3Builder::from_env()
            .with_url(&url.text)
            .with_http_connector(connector);
        return Ok(Arc::new(builder.with_retry(retry).build()?));
    }
    let options = ClientOptions::new().with_allow_http(url.scheme == Scheme::Http);
    let builder = HttpBuilder::new()
        .with_url(&url.text)
        .with_client_options(options)
        .with_http_connector(connector);
    Ok(Arc::new(builder.with_retry(retry).build()?))
}

pub(super) fn convert_error(cause: object_store::Error) -> Error {
    use object_store::Error::{AlreadyExists, NotFound, Precondition};
    match Refusal::behind(&cause) {
        Some(refusal @ Refusal::Forbidden(_)) => return forbidden(refusal.to_string()),
        Some(refusal) => return error!(Io, "{refusal}"),
        None => {}
    }
    match cause {
        NotFound { .. } => error!(NotFound, "there is no such object"),
        AlreadyExists { .. } | Precondition { .. } => error!(Exists, "it exists"),
        _ if has_stalled(&cause) => error!(
            Io,
            "the server does not answer, or has stopped sending: {STALL_SECONDS} sets how long to wait"
        ),
        _ => {
            // The message may quote a server's page, and ours have one line.
            let message = cause.to_string();
            let words: Vec<&str> = message.split_whitespace().collect();
            error!(Io, "{:.MAX_MESSAGE_LENGTH$}", words.join(" "))
        }
    }
}

/// The full key of the object that has `key` within `folder`.
pub(super) fn key_in(folder: &str, key: &str) -> Result<Key> {
    Key::parse(format!("{folder}/{key}")).map_err(|cause| error!(Unsupported, "{cause}"))
}
