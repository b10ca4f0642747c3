//! A folder in a bucket, with the requests that staging makes of it. Keys are those within it.

use std::{collections::BTreeMap, num::NonZero, time::SystemTime};

use fieldpack_runtime::{Result, bail, ensure, parallel};
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::{ObjectStoreExt, PutMode, UpdateVersion};

use crate::{
    document::pointed_run,
    path::ZARR_JSON,
    remote::{
        client::{CONCURRENCY, Client, Key, key_in},
        transport::Refusal,
    },
};

const REPLACED_MEANWHILE: &str = "another run has replaced it meanwhile";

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
    version: UpdateVersion,
    pub modified: SystemTime,
}

impl Root {
    /// The name of a run, if this root is only a pointer to what that has staged.
    pub(super) fn pointed_run(&self) -> Option<String> {
        pointed_run(&self.bytes)
    }
}

/// How a write of the root has ended.
#[derive(PartialEq)]
enum Put {
    Done,
    /// Another has written it, or is doing so.
    Conflict,
    /// The service has no such condition, or says that the root has another version.
    Declined,
}

impl BucketFolder<'_> {
    pub(super) fn full_key(&self, key: &str) -> Result<Key> {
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

    /// Replaces the root with `bytes`, if it is still what was `seen`, or still missing if none was.
    ///
    /// A conditional write makes the check and the change one step. But some services refuse the
    /// condition, some ignore it, and some never find that it holds. So it is checked here too.
    pub(super) fn replace_root(&self, seen: Option<&[u8]>, bytes: &[u8]) -> Result<()> {
        let current = self.expect_root(seen)?;
        let mode = current.map_or(PutMode::Create, |root| PutMode::Update(root.version));
        let outcome = self.put_root(bytes, mode);
        if outcome == Ok(Put::Done) {
            return Ok(());
        }
        // The request may have been carried out, and only its reply lost.
        if self.expect_root(Some(bytes)).is_ok() {
            return Ok(());
        }
        if outcome? == Put::Conflict {
            bail!(Exists, "{REPLACED_MEANWHILE}");
        }
        self.expect_root(seen)?;
        self.put_root(bytes, PutMode::Overwrite)?;
        // Of two runs that have come so far together, this stops the one that wrote first.
        self.expect_root(Some(bytes)).map(drop)
    }

    /// The root, which must have these bytes, or be missing if there are none.
    fn expect_root(&self, bytes: Option<&[u8]>) -> Result<Option<Root>> {
        let root = self.root()?;
        let found = root.as_ref().map(|root| &root.bytes[..]);
        ensure!(found == bytes, Exists, "{REPLACED_MEANWHILE}");
        Ok(root)
    }

    fn put_root(&self, bytes: &[u8], mode: PutMode) -> Result<Put> {
        use object_store::Error::{AlreadyExists, NotImplemented, Precondition};
        let key = self.full_key(ZARR_JSON)?;
        let is_conditional = mode != PutMode::Overwrite;
        self.client.request(async |store| {
            let outcome = store.put_opts(&key, bytes.to_vec().into(), mode.into());
            match outcome.await {
                Ok(_) => Ok(Put::Done),
                Err(cause) if !is_conditional => Err(cause),
                Err(AlreadyExists { .. }) => Ok(Put::Conflict),
                Err(Precondition { .. } | NotImplemented { .. }) => Ok(Put::Declined),
                Err(cause) => match Refusal::behind(&cause) {
                    Some(Refusal::NoConditions) => Ok(Put::Declined),
                    _ => Err(cause),
                },
            }
        })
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

    /// Has the server copy objects to the same keys in another folder. `proceed` is called after
    /// each.
    pub(super) fn copy_to(
        &self,
        destination: &Self,
        keys: &[String],
        mut proceed: impl FnMut() -> Result<()>,
    ) -> Result<()> {
        let copy = |key: &String| {
            let from = self.full_key(key)?;
            let to = destination.full_key(key)?;
            self.client
                .request(async |store| store.copy(&from, &to).await)
        };
        parallel::with_threads(NonZero::new(CONCURRENCY), || {
            parallel::pipeline(keys.iter(), copy, |()| proceed())
        })
    }
}
