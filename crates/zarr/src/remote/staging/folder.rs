//! A folder in a bucket, with the requests that staging makes of it. Keys are those within it.

use std::{collections::BTreeMap, num::NonZero, time::SystemTime};

use fieldpack_runtime::{Context, ErrorKind, Result, bail, parallel};
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::{ObjectStoreExt, PutMode, UpdateVersion};

use crate::{
    document::pointed_run,
    path::ZARR_JSON,
    remote::client::{CONCURRENCY, Client, Key, key_in},
    storage::Upload,
};

/// The keys of a folder's objects, and when each was written.
pub(super) type Listing = BTreeMap<String, SystemTime>;

pub(super) struct BucketFolder<'a> {
    pub client: &'a Client,
    /// What the full keys of its objects begin with, without the slash.
    pub name: String,
}

/// A folder's `zarr.json`, as it was seen.
pub(super) struct Root {
    pub bytes: Vec<u8>,
    pub version: UpdateVersion,
    pub modified: SystemTime,
}

impl Root {
    /// The name of a run, if this root is only a pointer to what that has staged.
    pub(super) fn pointed_run(&self) -> Option<String> {
        pointed_run(&self.bytes)
    }
}

impl<'a> BucketFolder<'a> {
    fn full_key(&self, key: &str) -> Result<Key> {
        key_in(&self.name, key)
    }

    pub(super) fn list(&self) -> Result<Listing> {
        let prefix_length = self.full_key("")?.as_ref().len() + "/".len();
        let mut listing = Listing::new();
        for object in self.client.objects_in(&self.name)? {
            let key = &object.location.as_ref()[prefix_length..];
            listing.insert(key.to_owned(), object.last_modified.into());
        }
        Ok(listing)
    }

    pub(super) fn root(&self) -> Result<Option<Root>> {
        let key = self.full_key(ZARR_JSON)?;
        self.client.request_if_exists(async |store| {
            let reply = store.get(&key).await?;
            let version = UpdateVersion {
                e_tag: reply.meta.e_tag.clone(),
                version: reply.meta.version.clone(),
            };
            let modified = reply.meta.last_modified.into();
            Ok(Root {
                bytes: reply.bytes().await?.into(),
                version,
                modified,
            })
        })
    }

    /// Replaces the root with `bytes`, if it is still the one that was `seen`, or still missing if
    /// none was. Returns the new version.
    pub(super) fn replace_root(
        &self,
        seen: Option<UpdateVersion>,
        bytes: &[u8],
    ) -> Result<UpdateVersion> {
        let key = self.full_key(ZARR_JSON)?;
        let mode = seen.map_or(PutMode::Create, PutMode::Update);
        let outcome = self.client.request(async |store| {
            store
                .put_opts(&key, bytes.to_vec().into(), mode.into())
                .await
        });
        let cause = match outcome {
            Ok(written) => return Ok(written.into()),
            Err(cause) => cause,
        };
        // The request may have been carried out, and only its reply lost.
        if let Ok(Some(root)) = self.root()
            && root.bytes == bytes
        {
            return Ok(root.version);
        }
        if cause.kind() == ErrorKind::Exists {
            bail!(Exists, "another run has replaced it meanwhile");
        }
        Err(cause)
    }

    pub(super) fn delete(&self, keys: &[String]) -> Result<()> {
        let keys: Vec<Key> = keys
            .iter()
            .map(|key| self.full_key(key))
            .collect::<Result<_>>()?;
        self.client.request(async |store| {
            let mut deletions = store.delete_stream(stream::iter(keys).map(Ok).boxed());
            while deletions.try_next().await?.is_some() {}
            Ok(())
        })
    }

    /// Has the server copy objects to the same keys in another folder.
    pub(super) fn copy_to(&self, destination: &Self, keys: &[String]) -> Result<()> {
        let copy = |key: &String| {
            let from = self.full_key(key)?;
            let to = destination.full_key(key)?;
            self.client
                .request(async |store| store.copy(&from, &to).await)
        };
        parallel::with_threads(NonZero::new(CONCURRENCY), || {
            parallel::for_each(keys.iter(), copy)
        })
    }

    pub(super) fn create(&self, key: &str) -> Result<BufferedUpload<'a>> {
        Ok(BufferedUpload {
            client: self.client,
            key: self.full_key(key)?,
            bytes: Vec::new(),
        })
    }
}

/// An object that is gathered in memory. A shard is small enough for one request.
pub(super) struct BufferedUpload<'a> {
    client: &'a Client,
    key: Key,
    bytes: Vec<u8>,
}

impl Upload for BufferedUpload<'_> {
    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        let Self { client, key, bytes } = *self;
        client
            .request(async |store| store.put(&key, bytes.into()).await)
            .about(&client.url)?;
        Ok(())
    }
}
