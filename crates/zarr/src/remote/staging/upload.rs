//! Sends objects to a bucket in the background, while the next ones are encoded.
//!
//! An object of more than [`PART_SIZE`] bytes is a multipart upload. So memory holds at most one
//! part for each object that is open, and [`MAX_TRANSFERS`] that are on their way.

use std::{
    collections::VecDeque,
    mem,
    sync::{Mutex, MutexGuard, PoisonError},
};

use fieldpack_runtime::{Context, Result, ensure};
use object_store::{MultipartUpload, ObjectStoreExt};

use crate::{
    remote::client::{Client, Key, Transfer, convert_error},
    storage::Upload,
};

/// S3 wants at least 5 MiB in each part but the last. R2 also wants them all of one size.
pub(super) const PART_SIZE: usize = 5 << 20;
const MAX_TRANSFERS: usize = 8;
/// S3 copies no larger object in one request, so it could not be moved into place.
const MAX_OBJECT_SIZE: u64 = 5_000_000_000;

/// The requests that are under way, with the oldest first.
#[derive(Default)]
pub(super) struct Transfers {
    /// One that has failed stays, so that all later work fails too.
    queue: Mutex<VecDeque<Transfer>>,
}

impl Transfers {
    fn lock(&self) -> MutexGuard<'_, VecDeque<Transfer>> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Starts a request as soon as there is room for it.
    fn start(
        &self,
        client: &Client,
        request: impl Future<Output = Result<()>> + Send + 'static,
    ) -> Result<Transfer> {
        let mut queue = self.lock();
        wait_until_left(client, &mut queue, MAX_TRANSFERS - 1)?;
        let transfer = client.start(request)?;
        queue.push_back(transfer.clone());
        Ok(transfer)
    }

    /// Returns once every object that was finished is in the bucket.
    pub(super) fn expect_all(&self, client: &Client) -> Result<()> {
        wait_until_left(client, &mut self.lock(), 0)
    }

    /// Returns once no more objects can appear in the bucket, whichever have failed.
    pub(super) fn outwait(&self, client: &Client) {
        for transfer in self.lock().iter() {
            _ = client.wait_for(transfer);
        }
    }
}

fn wait_until_left(client: &Client, queue: &mut VecDeque<Transfer>, left: usize) -> Result<()> {
    while queue.len() > left {
        client.wait_for(&queue[0])?;
        queue.pop_front();
    }
    Ok(())
}

/// An object that is being written. It may still be on its way after [`Upload::finish`].
pub(super) struct ObjectUpload<'a> {
    client: &'a Client,
    transfers: &'a Transfers,
    key: Key,
    size: u64,
    /// The bytes that have not been sent, which are at most a part.
    unsent: Vec<u8>,
    /// It is there once the object has outgrown a part.
    multipart: Option<Multipart>,
}

struct Multipart {
    upload: Box<dyn MultipartUpload>,
    parts: Vec<Transfer>,
}

impl Multipart {
    /// Waits for all parts, and gives the first failure.
    async fn await_parts(&mut self) -> Result<()> {
        let mut outcome = Ok(());
        for part in self.parts.drain(..) {
            outcome = outcome.and(part.await);
        }
        outcome
    }

    async fn complete(mut self) -> Result<()> {
        let mut outcome = self.await_parts().await;
        if outcome.is_ok() {
            let completed = self.upload.complete().await;
            outcome = completed.map(drop).map_err(convert_error);
        }
        if outcome.is_err() {
            self.abort().await;
        }
        outcome
    }

    /// No listing shows the parts of an unfinished object, but they are stored and paid for. One
    /// that is still on its way could outlast the abort.
    async fn abort(mut self) {
        _ = self.await_parts().await;
        _ = self.upload.abort().await;
    }
}

impl<'a> ObjectUpload<'a> {
    pub(super) fn new(client: &'a Client, transfers: &'a Transfers, key: Key) -> Self {
        Self {
            client,
            transfers,
            key,
            size: 0,
            unsent: Vec::new(),
            multipart: None,
        }
    }

    fn add(&mut self, mut bytes: &[u8]) -> Result<()> {
        self.size += bytes.len() as u64;
        ensure!(
            self.size <= MAX_OBJECT_SIZE,
            Unsupported,
            "a shard is above the limit of {MAX_OBJECT_SIZE} bytes in S3: use smaller chunks"
        );
        while !bytes.is_empty() {
            if self.unsent.len() == PART_SIZE {
                self.send_part()?;
                self.unsent.reserve_exact(PART_SIZE);
            }
            let room = PART_SIZE - self.unsent.len();
            let (fitting, rest) = bytes.split_at(room.min(bytes.len()));
            self.unsent.extend_from_slice(fitting);
            bytes = rest;
        }
        Ok(())
    }

    fn send_part(&mut self) -> Result<()> {
        let multipart = if let Some(multipart) = &mut self.multipart {
            multipart
        } else {
            let upload = self
                .client
                .request(async |store| store.put_multipart(&self.key).await)?;
            self.multipart.insert(Multipart {
                upload,
                parts: Vec::new(),
            })
        };
        let part = multipart
            .upload
            .put_part(mem::take(&mut self.unsent).into());
        let request = async { part.await.map_err(convert_error) };
        let transfer = self.transfers.start(self.client, request)?;
        multipart.parts.push(transfer);
        Ok(())
    }

    fn send_rest(&mut self) -> Result<()> {
        if self.multipart.is_some() {
            self.send_part()?;
        }
        if let Some(multipart) = self.multipart.take() {
            // It does not wait for room, since it holds no memory, and must run even after a
            // failure.
            let completion = self.client.start(multipart.complete())?;
            self.transfers.lock().push_back(completion);
            return Ok(());
        }
        let store = self.client.store()?;
        let key = self.key.clone();
        let bytes = mem::take(&mut self.unsent);
        let request = async move {
            let written = store.put(&key, bytes.into()).await;
            written.map(drop).map_err(convert_error)
        };
        self.transfers.start(self.client, request).map(drop)
    }
}

impl Upload for ObjectUpload<'_> {
    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.add(bytes).about(&self.client.url)
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.send_rest().about(&self.client.url)
    }
}

impl Drop for ObjectUpload<'_> {
    fn drop(&mut self) {
        if let Some(multipart) = self.multipart.take() {
            _ = self.client.request(async |_| {
                multipart.abort().await;
                Ok(())
            });
        }
    }
}
