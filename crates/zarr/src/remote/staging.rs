//! Builds a store in S3 under `OUTPUT.partial/RUN`, and copies it into place when it is whole.
//!
//! S3 has no rename, but it can replace one object if that is still as it was seen. So the output's
//! `zarr.json` first becomes a *pointer* to the new store, which fieldpack follows and other
//! programs refuse. That is the moment at which the store is replaced. The old objects are then
//! deleted and the new ones copied, and the true `zarr.json` goes last. A failure at any point
//! leaves a whole store.

mod folder;
mod upload;

use std::{
    collections::{BTreeMap, HashSet},
    path::Path,
    time::{Duration, Instant, SystemTime},
};

use fieldpack_runtime::{Context, NODE_FILES, OutputRequest, Result, bail, ensure};
use serde_json::json;

use self::{
    folder::{BucketFolder, Listing, Root},
    upload::{ObjectUpload, Transfers},
};
use super::{client::Client, storage::Remote};
use crate::{
    document::POINTER,
    path::ZARR_JSON,
    staging::{
        members::{NOT_A_STORE, STORE_EXISTS, is_chunk_name, is_member, is_metadata},
        run::{self, Run},
    },
    storage::{Destination, Upload},
};

/// The most objects that are copied or deleted between two renewals of the pointer.
const BATCH_SIZE: usize = 64;
/// Large objects are slow to copy, and other hosts take a minute's silence for the end of a run.
const RENEWED_AFTER: Duration = Duration::from_secs(10);
/// What a run on another host staged is left alone for so long after its last object.
const KEPT_FOR: Duration = Duration::from_hours(24);

/// A store that is being built in S3.
pub struct RemoteStaging {
    client: Client,
    run: Run,
    may_overwrite: bool,
    transfers: Transfers,
}

/// What is at the output before it is replaced.
struct OldOutput {
    root: Option<Root>,
    listing: Listing,
}

impl RemoteStaging {
    /// Checks that the output is free, or else is a store that is no input and may be replaced.
    /// `remote` is the place that the request's path names.
    pub fn begin(remote: Remote, request: OutputRequest) -> Result<Self> {
        let client = remote.client;
        let url = &client.url;
        ensure!(
            !url.root.is_empty(),
            Usage,
            "{url}: a store can be written only to a folder in S3, as in s3://bucket/out.zarr"
        );
        let output = Path::new(&url.text);
        for input in request.inputs {
            ensure!(
                !input.starts_with(output) && !output.starts_with(input),
                Exists,
                "{url}: it overlaps the input {}, so it cannot be the output",
                input.display()
            );
        }
        let staging = Self {
            client,
            run: Run::begin(),
            may_overwrite: request.overwrite,
            transfers: Transfers::default(),
        };
        staging.check_replaceable().about(&staging.client.url)?;
        Ok(staging)
    }

    /// Replaces the output.
    pub fn commit(&self) -> Result<()> {
        self.move_into_place().about(&self.client.url)?;
        // The store is complete, and a later run removes what is left.
        _ = self.remove_leftovers();
        Ok(())
    }

    /// Removes what was staged, unless the output already points to it.
    pub fn discard(&self) -> Result<()> {
        self.transfers.outwait(&self.client);
        self.remove_leftovers().about(&self.client.url)
    }

    fn folder(&self, suffix: &str) -> BucketFolder<'_> {
        BucketFolder {
            client: &self.client,
            name: format!("{}{suffix}", self.client.url.root),
        }
    }

    fn output(&self) -> BucketFolder<'_> {
        self.folder("")
    }

    /// The folder that has those of all runs.
    fn partial(&self) -> BucketFolder<'_> {
        self.folder(".partial")
    }

    /// The folder in which this run builds its store.
    fn staged(&self) -> BucketFolder<'_> {
        self.folder(&format!(".partial/{}", self.run.name))
    }

    /// Looks at the output, and refuses to go on unless it may be replaced.
    fn check_replaceable(&self) -> Result<OldOutput> {
        let output = self.output();
        let root = output.root()?;
        let listing = output.list()?;
        // The run that left a pointer never reported success, so its store has no claim to stay.
        if let Some(rival) = root.as_ref().and_then(Root::pointed_run) {
            let last_sign = || Ok(output.root()?.map(|root| root.modified));
            if run::is_running(&rival, last_sign)? {
                bail!(
                    Exists,
                    "another run is replacing it ({})",
                    run::describe(&rival)
                );
            }
        } else if NODE_FILES
            .into_iter()
            .any(|name| listing.contains_key(name))
        {
            ensure!(self.may_overwrite, Exists, "{STORE_EXISTS}");
        } else {
            ensure!(listing.is_empty(), Exists, "{NOT_A_STORE}");
        }
        Ok(OldOutput { root, listing })
    }

    fn move_into_place(&self) -> Result<()> {
        self.transfers.expect_all(&self.client)?;
        let staged = self.staged();
        let output = self.output();
        let Some(new_root) = staged.root()? else {
            bail!(Io, "what was staged is gone");
        };
        let mut new_keys: Vec<String> = staged.list()?.into_keys().collect();
        new_keys.retain(|key| key != ZARR_JSON);
        let old = self.check_replaceable()?;
        let mut old_keys = old.keys_to_delete();
        // An array that is opened by itself must never have its metadata without all its chunks. So
        // metadata is deleted first, and is copied last.
        old_keys.sort_by_key(|key| !is_metadata(key));
        new_keys.sort_by_key(|key| is_metadata(key));

        let mut pointer = Pointer::over(&output, &self.run, old.root);
        pointer.renew()?;
        for batch in batches(&old_keys) {
            output.delete(batch)?;
            pointer.renew()?;
        }
        for batch in batches(&new_keys) {
            staged.copy_to(&output, batch, || pointer.renew_if_due())?;
            pointer.renew()?;
        }
        output.replace_root(pointer.root.as_deref(), &new_root.bytes)
    }

    /// Removes what this run has staged, and what runs that have ended did.
    fn remove_leftovers(&self) -> Result<()> {
        let partial = self.partial();
        let listing = partial.list()?;
        let mut removable = last_signs_of_runs(&listing);
        removable
            .retain(|&name, &mut last_sign| name == self.run.name || has_ended(name, last_sign));
        // Only now that those are known to have ended can the pointer no longer turn to one of
        // them.
        if let Some(pointed) = self.output().root()?.and_then(|root| root.pointed_run()) {
            removable.remove(pointed.as_str());
        }
        let keys = listing
            .keys()
            .filter(|key| removable.contains_key(run_of(key)));
        partial.delete(&keys.cloned().collect::<Vec<_>>())
    }
}

impl Destination for RemoteStaging {
    fn create(&self, key: &str) -> Result<Box<dyn Upload + '_>> {
        let key = self.staged().full_key(key)?;
        let upload = ObjectUpload::new(&self.client, &self.transfers, key);
        Ok(Box::new(upload))
    }
}

/// The output's root, while it points to what a run has staged.
struct Pointer<'a> {
    output: &'a BucketFolder<'a>,
    run: &'a Run,
    /// It makes each pointer differ from the last.
    renewals: u64,
    renewed_at: Instant,
    /// The root as it was last seen or written.
    root: Option<Vec<u8>>,
}

impl<'a> Pointer<'a> {
    /// A pointer that is to take the place of `old_root`. Nothing is written yet.
    fn over(output: &'a BucketFolder<'a>, run: &'a Run, old_root: Option<Root>) -> Self {
        Self {
            output,
            run,
            renewals: 0,
            renewed_at: Instant::now(),
            root: old_root.map(|root| root.bytes),
        }
    }

    fn renew_if_due(&mut self) -> Result<()> {
        if self.renewed_at.elapsed() < RENEWED_AFTER {
            return Ok(());
        }
        self.renew()
    }

    /// Writes the pointer. That shows other hosts that this run is alive, and stops it if one of
    /// them has taken over.
    fn renew(&mut self) -> Result<()> {
        self.renewals += 1;
        let root = json!({
            "zarr_format": 3,
            "node_type": "moving",
            POINTER: self.run.name,
            "renewals": self.renewals,
        });
        let root = root.to_string().into_bytes();
        self.output.replace_root(self.root.as_deref(), &root)?;
        self.root = Some(root);
        self.renewed_at = Instant::now();
        Ok(())
    }
}

impl OldOutput {
    /// The keys of the old store but its root's. The user's other objects are not among them.
    fn keys_to_delete(&self) -> Vec<String> {
        // If an earlier run was moving a store in, some arrays have chunks and no metadata.
        let is_half_moved = self.root.as_ref().and_then(Root::pointed_run).is_some();
        let all_keys: HashSet<&str> = self.listing.keys().map(String::as_str).collect();
        let is_of_store =
            |key: &str| is_member(key, &all_keys) || (is_half_moved && looks_like_member(key));
        let keys = self
            .listing
            .keys()
            .filter(|&key| key != ZARR_JSON && is_of_store(key));
        keys.cloned().collect()
    }
}

/// Whether `key` has the form of metadata or of a chunk below the root, whatever else is there.
fn looks_like_member(key: &str) -> bool {
    let mut tails = key.match_indices('/').map(|(slash, _)| &key[slash + 1..]);
    is_metadata(key) || tails.any(is_chunk_name)
}

/// Cuts keys into batches that are all metadata or all chunks, since a batch has no order within.
fn batches(keys: &[String]) -> impl Iterator<Item = &[String]> {
    keys.chunk_by(|left, right| is_metadata(left) == is_metadata(right))
        .flat_map(|alike| alike.chunks(BATCH_SIZE))
}

/// The name of the run that a key in `OUTPUT.partial` belongs to.
fn run_of(key: &str) -> &str {
    key.split('/').next().unwrap_or_default()
}

/// When each run in a listing of `OUTPUT.partial` wrote its last object.
fn last_signs_of_runs(listing: &Listing) -> BTreeMap<&str, SystemTime> {
    let mut last_signs = BTreeMap::new();
    for (key, &modified) in listing {
        if key.starts_with(run::PREFIX) {
            let latest = last_signs.entry(run_of(key)).or_insert(modified);
            *latest = modified.max(*latest);
        }
    }
    last_signs
}

fn has_ended(name: &str, last_sign: SystemTime) -> bool {
    match run::is_running_here(name) {
        Some(is_running) => !is_running,
        None => last_sign.elapsed().is_ok_and(|age| age > KEPT_FOR),
    }
}

#[cfg(test)]
mod tests;
