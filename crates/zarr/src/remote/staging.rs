//! Builds a store in S3 under a prefix of its own, and copies it into place when it is whole.
//!
//! S3 has no rename, but it can replace one object if that is still as it was seen. So the output's
//! `zarr.json` first becomes a *pointer* to the new store, which fieldpack follows and other programs
//! refuse. That is the moment at which the store is replaced. The old objects are then deleted and the
//! new ones copied, and the true `zarr.json` goes last. A failure at any point leaves a whole store.

use std::{
    collections::{BTreeMap, HashSet},
    num::NonZero,
    path::PathBuf,
    time::{Duration, SystemTime},
};

use fieldpack_runtime::{Context, ErrorKind, Result, bail, ensure, error, parallel};
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::{ObjectStoreExt, PutMode, UpdateVersion};
use serde_json::json;

use super::{Remote, key_in};
use crate::{
    Destination, Upload,
    document::{POINTER, pointed_run},
    write::{
        members::{NODE_FILES, is_chunk_name, is_member, is_metadata},
        run::{self, Run},
    },
};

const ROOT: &str = "zarr.json";
/// The objects that are copied or deleted between two renewals of the pointer.
const BATCH: usize = 64;
/// What a run on another host staged is left alone for so long after its last object.
const KEPT_FOR: Duration = Duration::from_hours(24);

/// A store that is being built in S3.
pub struct RemoteStaging {
    remote: Remote,
    run: Run,
    overwrite: bool,
}

/// The output's `zarr.json`, as it was seen.
struct Root {
    bytes: Vec<u8>,
    version: UpdateVersion,
    modified: SystemTime,
}

/// The keys in a folder, without the folder's, and their times.
type Listing = BTreeMap<String, SystemTime>;

impl RemoteStaging {
    /// Checks that the output is free, or a store that may be replaced and is none of `inputs`.
    pub fn begin(remote: Remote, inputs: &[PathBuf], overwrite: bool) -> Result<Self> {
        ensure!(
            !remote.root.is_empty(),
            Usage,
            "{remote}: a store can be written only to a folder in S3, as in s3://bucket/out.zarr"
        );
        let output = PathBuf::from(&remote.url);
        if let Some(input) = inputs
            .iter()
            .find(|input| input.starts_with(&output) || output.starts_with(input))
        {
            bail!(
                Exists,
                "{remote}: it overlaps the input {}, so it cannot be the output",
                input.display()
            );
        }
        let staging = Self {
            remote,
            run: Run::new(),
            overwrite,
        };
        staging.replaceable().about(&staging.remote)?;
        Ok(staging)
    }

    /// The folder that has those of all runs.
    fn partial(&self) -> String {
        format!("{}.partial", self.remote.root)
    }

    fn folder(&self) -> String {
        format!("{}/{}", self.partial(), self.run.name)
    }

    fn list(&self, folder: &str) -> Result<Listing> {
        let prefix = key_in(folder, "")?;
        let objects = self.remote.objects_in(folder)?;
        let relative = |key: &str| key[prefix.as_ref().len() + 1..].to_owned();
        Ok(objects
            .iter()
            .map(|object| {
                (
                    relative(object.location.as_ref()),
                    object.last_modified.into(),
                )
            })
            .collect())
    }

    fn get(&self, folder: &str, key: &str) -> Result<Option<Root>> {
        let key = key_in(folder, key)?;
        let found = self.remote.request(async |client| {
            let reply = client.get(&key).await?;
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
        });
        match found {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            found => found.map(Some),
        }
    }

    fn root(&self) -> Result<Option<Root>> {
        self.get(&self.remote.root, ROOT)
    }

    /// The output's root and its keys, if it may be replaced.
    fn replaceable(&self) -> Result<(Option<Root>, Listing)> {
        let root = self.root()?;
        let keys = self.list(&self.remote.root)?;
        // The run that left a pointer never reported success, so its store has no claim to stay.
        if let Some(other) = root.as_ref().and_then(|root| pointed_run(&root.bytes)) {
            let is_running =
                run::is_running(&other, || Ok(self.root()?.map(|root| root.modified)))?;
            ensure!(
                !is_running,
                Exists,
                "another run is replacing it ({})",
                run::describe(&other)
            );
        } else if NODE_FILES.iter().any(|name| keys.contains_key(*name)) {
            ensure!(
                self.overwrite,
                Exists,
                "it exists: add --overwrite to replace it"
            );
        } else {
            ensure!(
                keys.is_empty(),
                Exists,
                "it exists and is not a Zarr store, so it is never replaced: choose another name"
            );
        }
        Ok((root, keys))
    }

    /// Replaces the output's root with `bytes`, if it is still the one that was `seen`.
    fn replace_root(&self, seen: Option<UpdateVersion>, bytes: Vec<u8>) -> Result<UpdateVersion> {
        let key = key_in(&self.remote.root, ROOT)?;
        let mode = seen.map_or(PutMode::Create, PutMode::Update);
        let put = self.remote.request(async |client| {
            client
                .put_opts(&key, bytes.clone().into(), mode.into())
                .await
        });
        match put {
            Ok(written) => Ok(written.into()),
            // The request may have been carried out, and only its reply lost.
            Err(cause) => match self.root() {
                Ok(Some(root)) if root.bytes == bytes => Ok(root.version),
                _ if cause.kind() == ErrorKind::Exists => {
                    bail!(Exists, "another run has replaced it meanwhile")
                }
                _ => Err(cause),
            },
        }
    }

    fn delete(&self, folder: &str, keys: &[String]) -> Result<()> {
        let keys = keys
            .iter()
            .map(|key| key_in(folder, key))
            .collect::<Result<Vec<_>>>()?;
        self.remote.request(async |client| {
            client
                .delete_stream(stream::iter(keys).map(Ok).boxed())
                .try_for_each(async |_| Ok(()))
                .await
        })
    }

    fn copy_into_place(&self, keys: &[String]) -> Result<()> {
        let copy = |key: &String| {
            let from = key_in(&self.folder(), key)?;
            let to = key_in(&self.remote.root, key)?;
            self.remote
                .request(async |client| client.copy(&from, &to).await)
        };
        parallel::with_threads(NonZero::new(16), || parallel::for_each(keys.iter(), copy))
    }

    /// Replaces the output.
    pub fn commit(&self) -> Result<()> {
        self.move_into_place().about(&self.remote)?;
        // The store is complete, and a later run removes what is left.
        _ = self.remove_leftovers();
        Ok(())
    }

    fn move_into_place(&self) -> Result<()> {
        let new_root = self
            .get(&self.folder(), ROOT)?
            .ok_or_else(|| error!(Io, "what was staged is gone"))?;
        let mut new_keys: Vec<String> = self
            .list(&self.folder())?
            .into_keys()
            .filter(|key| key != ROOT)
            .collect();
        let (old_root, listing) = self.replaceable()?;
        let was_moving = old_root
            .as_ref()
            .is_some_and(|root| pointed_run(&root.bytes).is_some());
        let mut old_keys = old_members(&listing, was_moving);
        // An array that is opened by itself must never have its metadata without all its chunks.
        old_keys.sort_by_key(|key| !is_metadata(key));
        new_keys.sort_by_key(|key| is_metadata(key));

        // Each renewal shows other hosts that this run is alive, and stops it if one has taken over.
        let mut renewals = 0;
        let mut seen = old_root.map(|root| root.version);
        let mut point_here = || -> Result<UpdateVersion> {
            renewals += 1;
            let pointer = json!({"zarr_format": 3, "node_type": "moving", POINTER: self.run.name, "renewals": renewals});
            let version = self.replace_root(seen.take(), pointer.to_string().into_bytes())?;
            Ok(seen.insert(version).clone())
        };
        let mut latest = point_here()?;
        for batch in batches(&old_keys) {
            self.delete(&self.remote.root, batch)?;
            latest = point_here()?;
        }
        for batch in batches(&new_keys) {
            self.copy_into_place(batch)?;
            latest = point_here()?;
        }
        self.replace_root(Some(latest), new_root.bytes).map(drop)
    }

    /// Removes what this run has staged, and what runs that have ended did.
    fn remove_leftovers(&self) -> Result<()> {
        let listing = self.list(&self.partial())?;
        let run_of = |key: &str| key.split('/').next().unwrap_or_default().to_owned();
        let mut last_signs = BTreeMap::<String, SystemTime>::new();
        for (key, &modified) in listing
            .iter()
            .filter(|(key, _)| key.starts_with(run::PREFIX))
        {
            let latest = last_signs.entry(run_of(key)).or_insert(modified);
            *latest = modified.max(*latest);
        }
        last_signs.retain(|name, last_sign| {
            let is_old = last_sign.elapsed().is_ok_and(|age| age > KEPT_FOR);
            *name == self.run.name
                || run::is_running_here(name).map_or(is_old, |is_running| !is_running)
        });
        // Only now that those are known to have ended can the pointer no longer turn to one of them.
        if let Some(pointed) = self.root()?.and_then(|root| pointed_run(&root.bytes)) {
            last_signs.remove(&pointed);
        }
        let keys: Vec<String> = listing
            .into_keys()
            .filter(|key| last_signs.contains_key(&run_of(key)))
            .collect();
        self.delete(&self.partial(), &keys)
    }

    /// Removes what was staged, unless the output already points to it.
    pub fn discard(&self) -> Result<()> {
        self.remove_leftovers().about(&self.remote)
    }
}

/// The keys of the old store but its root's. The user's other objects are not among them.
///
/// If an earlier run `was_moving` a store in, some arrays have chunks and no metadata.
fn old_members(listing: &Listing, was_moving: bool) -> Vec<String> {
    let keys: HashSet<&str> = listing.keys().map(String::as_str).collect();
    let is_stray = |key: &str| {
        is_metadata(key)
            || key
                .match_indices('/')
                .any(|(slash, _)| is_chunk_name(&key[slash + 1..]))
    };
    let is_old =
        |key: &&String| *key != ROOT && (is_member(key, &keys) || was_moving && is_stray(key));
    listing.keys().filter(is_old).cloned().collect()
}

/// Runs of keys that are all metadata or all chunks.
fn batches(keys: &[String]) -> impl Iterator<Item = &[String]> {
    keys.chunk_by(|a, b| is_metadata(a) == is_metadata(b))
        .flat_map(|alike| alike.chunks(BATCH))
}

impl Destination for RemoteStaging {
    fn create(&self, key: &str) -> Result<Box<dyn Upload + '_>> {
        Ok(Box::new(Buffered {
            remote: &self.remote,
            key: key_in(&self.folder(), key)?,
            bytes: Vec::new(),
        }))
    }
}

/// A shard is small enough for one request.
struct Buffered<'a> {
    remote: &'a Remote,
    key: object_store::path::Path,
    bytes: Vec<u8>,
}

impl Upload for Buffered<'_> {
    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        let Self { remote, key, bytes } = *self;
        remote
            .request(async |client| client.put(&key, bytes.into()).await)
            .map(drop)
            .about(remote)
    }
}
