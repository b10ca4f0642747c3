//! Builds a store in S3 under a prefix of its own, and copies it into place when it is whole.
//!
//! S3 has no rename. So the root's metadata is removed first and copied last, and in between the
//! store does not open.

use std::{num::NonZero, path::PathBuf};

use fieldpack_model::{Context, ErrorKind, Result, bail, ensure, parallel};
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::{ObjectStoreExt, PutMode, path::Path as Key};

use super::{Remote, key_in};
use crate::{Destination, Upload};

const ROOT_METADATA: [&str; 4] = ["zarr.json", ".zmetadata", ".zgroup", ".zarray"];

/// A store that is being built in S3.
pub struct RemoteStaging {
    remote: Remote,
    folder: String,
    overwrite: bool,
}

impl RemoteStaging {
    /// Checks that the output is free, or a store that may be replaced and is none of `inputs`.
    pub fn begin(remote: Remote, inputs: &[PathBuf], overwrite: bool) -> Result<Self> {
        ensure!(
            !remote.root.is_empty(),
            Usage,
            "{remote}: a store can be written only to a folder in S3, as in s3://bucket/out.zarr"
        );
        let output = PathBuf::from(&remote.url);
        if let Some(input) =
            inputs.iter().find(|input| input.starts_with(&output) || output.starts_with(input))
        {
            bail!(
                Exists,
                "{remote}: it overlaps the input {}, so it cannot be the output",
                input.display()
            );
        }
        let staging = Self {
            folder: format!("{}.partial/{:016x}", remote.root, fastrand::u64(..)),
            remote,
            overwrite,
        };
        staging.replaced().about(&staging.remote)?;
        Ok(staging)
    }

    /// The keys in `folder`, with those of a root's metadata first.
    fn list(&self, folder: &str) -> Result<(Vec<Key>, Vec<Key>)> {
        let prefix = key_in(folder, "")?;
        let keys: Vec<Key> = self.remote.request(async |client| {
            client.list(Some(&prefix)).map_ok(|object| object.location).try_collect().await
        })?;
        let root =
            ROOT_METADATA.iter().map(|name| key_in(folder, name)).collect::<Result<Vec<_>>>()?;
        Ok(keys.into_iter().partition(|key| root.contains(key)))
    }

    /// The objects of the store that is at the output.
    fn replaced(&self) -> Result<(Vec<Key>, Vec<Key>)> {
        let (root, rest) = self.list(&self.remote.root)?;
        ensure!(
            rest.is_empty() || !root.is_empty(),
            Exists,
            "it exists and is not a Zarr store, so it is never replaced: choose another name"
        );
        ensure!(
            root.is_empty() || self.overwrite,
            Exists,
            "it exists: add --overwrite to replace it"
        );
        Ok((root, rest))
    }

    fn delete(&self, keys: Vec<Key>) -> Result<()> {
        self.remote.request(async |client| {
            client
                .delete_stream(stream::iter(keys).map(Ok).boxed())
                .try_for_each(async |_| Ok(()))
                .await
        })
    }

    /// Replaces the output. A lock object keeps two runs from doing so at once.
    pub fn commit(&self) -> Result<()> {
        let lock = key_in(&format!("{}.partial", self.remote.root), "lock")?;
        match self.remote.request(async |client| {
            client.put_opts(&lock, Vec::new().into(), PutMode::Create.into()).await
        }) {
            Err(cause) if cause.kind() == ErrorKind::Exists => bail!(
                Exists,
                "{}: another run is replacing it: if none is, delete {lock}",
                self.remote
            ),
            locked => locked.about(&self.remote)?,
        };
        let moved = self.move_into_place();
        moved.and(self.delete(vec![lock])).about(&self.remote).and_then(|()| self.discard())
    }

    fn move_into_place(&self) -> Result<()> {
        let ((old_root, old_rest), (root, rest)) = (self.replaced()?, self.list(&self.folder)?);
        self.delete(old_root).and_then(|()| self.delete(old_rest))?;
        let copy = |from: Key, (): &mut ()| {
            let to = key_in(&self.remote.root, &from.as_ref()[self.folder.len() + 1..])?;
            self.remote.request(async |client| client.copy(&from, &to).await)
        };
        parallel::with_threads(NonZero::new(16), || {
            [rest, root].into_iter().try_for_each(|keys| parallel::for_each(keys.into_iter(), copy))
        })
    }

    /// Removes what was staged.
    pub fn discard(&self) -> Result<()> {
        self.list(&self.folder)
            .and_then(|(root, rest)| self.delete([root, rest].concat()))
            .about(&self.remote)
    }
}

impl Destination for RemoteStaging {
    fn create(&self, key: &str) -> Result<Box<dyn Upload + '_>> {
        Ok(Box::new(Buffered {
            remote: &self.remote,
            key: key_in(&self.folder, key)?,
            bytes: Vec::new(),
        }))
    }
}

/// A shard is small enough for one request.
struct Buffered<'a> {
    remote: &'a Remote,
    key: Key,
    bytes: Vec<u8>,
}

impl Upload for Buffered<'_> {
    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        let Self { remote, key, bytes } = *self;
        remote.request(async |client| client.put(&key, bytes.into()).await).map(drop).about(remote)
    }
}
