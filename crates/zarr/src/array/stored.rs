//! An array in a store, and the requests for its objects and for the indexes of its shards.

use std::sync::{Arc, OnceLock};

use fieldpack_runtime::{Context, ErrorKind, Result, bail, parallel};

use super::{
    block_indexes::BlockIndexes,
    indexes::{KnownIndex, RecentIndexes},
};
use crate::{
    codec::crc32c::Checksum,
    manifest::Manifest,
    metadata::ArrayMetadata,
    path,
    seal::{self, Digest},
    shard::Sharding,
    storage::{ByteRange, Storage, Version},
};

/// An array that can be read.
pub(crate) struct StoredArray {
    pub(super) storage: Arc<dyn Storage>,
    /// What its keys begin with.
    prefix: String,
    pub(super) metadata: ArrayMetadata,
    /// The objects that were written, if we wrote them and the metadata is still ours.
    pub(super) manifest: Option<Manifest>,
    /// What separates the indices in its keys, once an object has been found.
    separator: OnceLock<char>,
    pub(super) indexes: RecentIndexes,
    pub(super) block_indexes: BlockIndexes,
}

/// What the lack of an object means.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Presence {
    /// The manifest lists the object, so its lack is damage.
    Required,
    /// Its chunks read as fill.
    Optional,
}

/// What limits the speed of a read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pace {
    /// Decoding does. There is a thread for each core.
    Decoding,
    /// Waiting for a server does. There is a thread for each request that may be under way.
    Waiting,
}

impl StoredArray {
    pub(crate) fn new(
        storage: Arc<dyn Storage>,
        path: &str,
        metadata: ArrayMetadata,
        manifest: Option<Manifest>,
    ) -> Self {
        Self {
            storage,
            prefix: path::prefix(path),
            metadata,
            manifest,
            separator: OnceLock::new(),
            indexes: RecentIndexes::default(),
            block_indexes: BlockIndexes::default(),
        }
    }

    /// The key of the object at `index` of the grid of objects.
    pub(super) fn key(&self, index: &[usize]) -> String {
        self.metadata.keys.key(&self.prefix, index)
    }

    /// What messages call the array.
    pub(super) fn name(&self) -> String {
        self.name_of(self.prefix.trim_end_matches('/'))
    }

    /// What messages call the object with this key.
    pub(super) fn name_of(&self, key: &str) -> String {
        format!("{}/{key}", self.storage)
    }

    /// Whether the metadata has the digest of each shard.
    pub(super) fn is_sealed(&self) -> bool {
        let has_digests = self
            .manifest
            .as_ref()
            .is_some_and(|manifest| !manifest.digests.is_empty());
        has_digests && self.metadata.sharding.is_some()
    }

    /// Does `work` on as many threads as suit the storage, and then checks that the store is still
    /// the one that was opened.
    pub(super) fn with_requests(&self, work: impl FnOnce(Pace) -> Result<()>) -> Result<()> {
        let concurrency = self.storage.concurrency();
        let outcome = if concurrency.is_some() && parallel::threads() > 1 {
            parallel::with_threads(concurrency, || work(Pace::Waiting))
        } else {
            work(Pace::Decoding)
        };
        // Seals show that the shards are this store's, which saves a request to a server.
        if outcome.is_ok() && self.is_sealed() && concurrency.is_some() {
            return Ok(());
        }
        // A store that was replaced is the better explanation of any failure.
        self.storage.expect_unchanged()?;
        outcome
    }

    /// Reads `range` of an object into `buffer`. Returns its version, or `None` if it is missing.
    pub(super) fn fetch(
        &self,
        key: &str,
        presence: Presence,
        range: &ByteRange,
        buffer: &mut Vec<u8>,
    ) -> Result<Option<Version>> {
        if self.manifest.is_none() {
            return self.fetch_with_either_separator(key, range, buffer);
        }
        let version = self.storage.read(key, range, buffer)?;
        if version.is_none() && presence == Presence::Required {
            bail!(
                Damaged,
                "{}: it was written, but is missing",
                self.name_of(key)
            );
        }
        Ok(version)
    }

    /// Some writers nest their keys without saying so, or say so without doing it. All of such an
    /// array would read as fill. So both separators are tried, until an object shows which it has.
    fn fetch_with_either_separator(
        &self,
        key: &str,
        range: &ByteRange,
        buffer: &mut Vec<u8>,
    ) -> Result<Option<Version>> {
        let declared = self.metadata.keys.separator;
        let other = if declared == '/' { '.' } else { '/' };
        let indices = &key[self.prefix.len()..];
        let separators = match self.separator.get() {
            Some(&known) => vec![known],
            None if indices.contains(declared) => vec![declared, other],
            None => vec![declared],
        };
        for separator in separators {
            let indices = indices.replace(declared, &separator.to_string());
            let key = format!("{}{indices}", self.prefix);
            if let Some(version) = self.storage.read(&key, range, buffer)? {
                _ = self.separator.set(separator);
                return Ok(Some(version));
            }
        }
        Ok(None)
    }

    /// The index of a shard that has no seal, if the shard exists.
    pub(super) fn fetch_index(
        &self,
        key: &Arc<str>,
        sharding: &Sharding,
        presence: Presence,
        buffer: &mut Vec<u8>,
    ) -> Result<Option<KnownIndex>> {
        let Some(version) = self.fetch(key, presence, &sharding.index_range(), buffer)? else {
            return Ok(None);
        };
        let index = sharding.decode_index(buffer).about(self.name_of(key))?;
        Ok(Some(KnownIndex {
            key: key.clone(),
            version,
            index,
            checksums: None,
        }))
    }

    /// The index of a shard that should have this `digest`. The wrong shard is an error, but one
    /// that another program has rewritten is not.
    pub(super) fn fetch_sealed_index(
        &self,
        key: &Arc<str>,
        sharding: &Sharding,
        digest: Digest,
        buffer: &mut Vec<u8>,
    ) -> Result<KnownIndex> {
        let index_size = sharding.index_size();
        let mut fetch_last = |size: usize| {
            self.fetch(
                key,
                Presence::Required,
                &ByteRange::Suffix(size as u64),
                buffer,
            )
        };
        let version = match fetch_last(seal::size(sharding.slot_count()) + index_size) {
            // A shard that another program wrote may be shorter than a seal.
            Err(cause) if cause.kind() == ErrorKind::Damaged => fetch_last(index_size)?,
            version => version?,
        };
        let (seal, index) = buffer.split_at(buffer.len() - index_size);
        let checksums = if seal.is_empty() {
            None
        } else {
            self.open_seal(seal, index, digest)
                .about(self.name_of(key))?
        };
        Ok(KnownIndex {
            key: key.clone(),
            version: version.unwrap_or_default(),
            index: sharding.decode_index(index).about(self.name_of(key))?,
            checksums,
        })
    }

    /// As [`seal::decode`]. A shard that has grown since the store was opened has another digest,
    /// but still the same values in the steps that it had.
    fn open_seal(
        &self,
        seal: &[u8],
        index: &[u8],
        digest: Digest,
    ) -> Result<Option<Vec<Checksum>>> {
        match seal::decode(seal, index, digest) {
            Err(_) if self.storage.has_grown() => seal::decode(seal, index, seal::digest_in(seal)),
            outcome => outcome,
        }
    }
}
