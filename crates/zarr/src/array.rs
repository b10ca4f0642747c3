//! Regions of a stored array.
//!
//! A read is first a plan: which bytes of which objects hold which chunks. Then threads share out
//! the destination, fetch neighbouring chunks together, and decode each straight to its place.

mod audit;
mod forward;
mod indexes;

use std::{
    num::NonZero,
    ops::Range,
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use fieldpack_array::{Array, Layout, Region, ViewMut};
use fieldpack_dataset::{Receiver, Source, Sparse, Tiling};
use fieldpack_runtime::{Context, ErrorKind, Result, ensure, error, parallel};

pub use self::audit::Audit;
use self::indexes::{KnownIndex, RecentIndexes};
use crate::{
    ArrayMetadata, ByteRange, Storage, Version,
    codec::Scratch,
    manifest::{Checksum, Digest, MISPLACED, Manifest, seal_size},
    shard::Sharding,
    storage::close_kept_files,
};

/// The most bytes that are fetched at once, unless one chunk has more.
const LONGEST_FETCH: u64 = 8 << 20;
/// Fewer decoded bytes than this are not worth another thread.
const WORTH_A_THREAD: usize = 1 << 20;

pub(crate) struct StoredArray {
    storage: Arc<dyn Storage>,
    /// What its keys begin with.
    prefix: String,
    pub metadata: ArrayMetadata,
    /// For our own stores.
    manifest: Option<Manifest>,
    /// What separates the indices in its keys, once an object has been found.
    separator: OnceLock<char>,
    indexes: RecentIndexes,
}

/// One chunk of a plan.
struct ChunkRead {
    /// Its place in the array's grid of chunks.
    index: Vec<usize>,
    key: Arc<str>,
    bytes: Bytes,
    /// What it must end with, by its shard's seal.
    checksum: Option<Checksum>,
}

/// Where a chunk is in its object.
#[derive(Clone, PartialEq)]
enum Bytes {
    Absent,
    /// All of the object, which must exist if it is `expected`.
    Whole {
        expected: bool,
    },
    /// Part of this version of a shard.
    Span(Range<u64>, Version),
}

/// One thread's memory for reading.
#[derive(Default)]
struct Memory {
    fetched: Vec<u8>,
    scratch: Scratch,
}

thread_local! {
    /// Small reads come in their thousands, and making a decoder's memory costs more than using it.
    static SPARE_MEMORY: std::cell::Cell<Option<Memory>> = const { std::cell::Cell::new(None) };
}

impl StoredArray {
    pub(crate) fn new(
        storage: Arc<dyn Storage>,
        prefix: String,
        metadata: ArrayMetadata,
        manifest: Option<Manifest>,
    ) -> Self {
        let indexes = RecentIndexes::default();
        Self {
            storage,
            prefix,
            metadata,
            manifest,
            separator: OnceLock::new(),
            indexes,
        }
    }

    fn name(&self, key: &str) -> String {
        format!("{}/{key}", self.storage)
    }

    /// Whether the metadata has the digest of each shard.
    fn is_sealed(&self) -> bool {
        let has_digests = self
            .manifest
            .as_ref()
            .is_some_and(|list| !list.digests.is_empty());
        has_digests && self.metadata.sharding.is_some()
    }

    /// An object that is `expected` must exist.
    fn fetch(
        &self,
        key: &str,
        expected: bool,
        range: &ByteRange,
        buffer: &mut Vec<u8>,
    ) -> Result<Option<Version>> {
        if self.manifest.is_none() {
            return self.fetch_with_either_separator(key, range, buffer);
        }
        let version = self.storage.read(key, range, buffer)?;
        let is_lost = expected && version.is_none();
        ensure!(
            !is_lost,
            Damaged,
            "{}: it was written, but is missing",
            self.name(key)
        );
        Ok(version)
    }

    /// Some writers nest their keys without saying so, or say so without doing it. All of such an
    /// array would read as fill. So both are tried, until an object shows which it has.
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
            let key = format!(
                "{}{}",
                self.prefix,
                indices.replace(declared, &separator.to_string())
            );
            if let Some(version) = self.storage.read(&key, range, buffer)? {
                _ = self.separator.set(separator);
                return Ok(Some(version));
            }
        }
        Ok(None)
    }

    /// The index of a shard that should have this `digest`. The wrong shard is an error.
    fn fetch_sealed_index(
        &self,
        key: &Arc<str>,
        sharding: &Sharding,
        digest: Digest,
        buffer: &mut Vec<u8>,
    ) -> Result<KnownIndex> {
        let index_size = sharding.index_size(self.metadata.chunk_shape());
        let seal_size = seal_size(sharding.chunk_count(self.metadata.chunk_shape()));
        let version = match self.fetch(
            key,
            true,
            &ByteRange::Suffix(seal_size as u64 + index_size),
            buffer,
        ) {
            // A shard that another program wrote may be shorter than a seal.
            Err(cause) if cause.kind() == ErrorKind::Damaged => {
                self.fetch(key, true, &ByteRange::Suffix(index_size), buffer)?
            }
            version => version?,
        };
        let (seal, index) = buffer.split_at(buffer.len() - index_size as usize);
        let checksums = if seal.is_empty() {
            None
        } else {
            digest.unseal(seal, index).about(self.name(key))?
        };
        let index = sharding.decode_index(index).about(self.name(key))?;
        Ok(KnownIndex {
            key: key.clone(),
            version: version.unwrap_or_default(),
            index,
            checksums,
        })
    }

    /// The index of a shard that has no seal, if the shard exists.
    fn fetch_index(
        &self,
        key: &Arc<str>,
        sharding: &Sharding,
        expected: bool,
        buffer: &mut Vec<u8>,
    ) -> Result<Option<KnownIndex>> {
        let range = sharding.index_bytes(self.metadata.chunk_shape());
        let Some(version) = self.fetch(key, expected, &range, buffer)? else {
            return Ok(None);
        };
        let index = sharding.decode_index(buffer).about(self.name(key))?;
        Ok(Some(KnownIndex {
            key: key.clone(),
            version,
            index,
            checksums: None,
        }))
    }

    /// The chunks of `region` that the object at `place` holds.
    fn plan_object(
        &self,
        place: &[usize],
        region: &Region,
        buffer: &mut Vec<u8>,
    ) -> Result<Vec<ChunkRead>> {
        let metadata = &self.metadata;
        let key: Arc<str> = metadata.keys.key(&self.prefix, place).into();
        let position = metadata.objects().position_of(place);
        let number = self
            .manifest
            .as_ref()
            .and_then(|list| list.number_of(position));
        let expected = number.is_some();
        let chunks = Region::cell(place, metadata.object_shape()).intersect(region);
        let chunks = chunks.cells(metadata.chunk_shape());
        let all_at = |bytes: Bytes| {
            let chunk = |index| ChunkRead {
                index,
                key: key.clone(),
                bytes: bytes.clone(),
                checksum: None,
            };
            chunks.clone().indices().map(chunk).collect()
        };
        let Some(sharding) = &metadata.sharding else {
            return Ok(all_at(Bytes::Whole { expected }));
        };

        if let Some(known) = self.indexes.get(&key) {
            let plan = self.plan_shard(sharding, &known, &chunks)?;
            // Fetching a chunk shows whether the index still holds. An absent one would not.
            if plan.iter().all(|chunk| chunk.bytes != Bytes::Absent) {
                return Ok(plan);
            }
        }
        let digest = self
            .manifest
            .as_ref()
            .zip(number)
            .and_then(|(list, number)| list.digests.get(number));
        let known = match digest {
            Some(&digest) => Some(self.fetch_sealed_index(&key, sharding, digest, buffer)?),
            None if self.is_sealed() => None,
            None => self.fetch_index(&key, sharding, expected, buffer)?,
        };
        let Some(known) = known.map(Arc::new) else {
            return Ok(all_at(Bytes::Absent));
        };
        self.indexes.add(known.clone());
        self.plan_shard(sharding, &known, &chunks)
    }

    fn plan_shard(
        &self,
        sharding: &Sharding,
        shard: &KnownIndex,
        chunks: &Region,
    ) -> Result<Vec<ChunkRead>> {
        let limit = self.metadata.chain.size_limit();
        let chunk = |index: Vec<usize>| {
            let slot = sharding.slot(self.metadata.chunk_shape(), &index);
            let checksum = shard.checksums.as_ref().map(|checksums| checksums[slot]);
            let span = shard.index.get(slot, limit);
            let span = span.map_err(|cause| cause.about(self.name(&shard.key)))?;
            let bytes = span.map_or(Bytes::Absent, |span| Bytes::Span(span, shard.version));
            Ok(ChunkRead {
                index,
                key: shard.key.clone(),
                bytes,
                checksum,
            })
        };
        chunks.clone().indices().map(chunk).collect()
    }

    /// Fetches `chunks`, neighbours together, and gives `take` each with its bytes if it has any.
    fn visit(
        &self,
        chunks: &mut [ChunkRead],
        buffer: &mut Vec<u8>,
        mut take: impl FnMut(&Region, Option<&[u8]>) -> Result<()>,
    ) -> Result<()> {
        let chain = &self.metadata.chain;
        let span = |chunk: &ChunkRead| {
            if let Bytes::Span(span, _) = &chunk.bytes {
                span.clone()
            } else {
                0..0
            }
        };
        chunks.sort_by(|a, b| (&a.key, span(a).start).cmp(&(&b.key, span(b).start)));
        let mut rest = &*chunks;
        while let [first, others @ ..] = rest {
            let mut fetched = span(first);
            let is_near = |next: &&ChunkRead| {
                let near = matches!(
                    (&first.bytes, &next.bytes),
                    (Bytes::Span(..), Bytes::Span(..))
                ) && next.key == first.key
                    && span(next).start <= fetched.end + self.storage.bridged_gap()
                    && span(next).end - fetched.start <= LONGEST_FETCH;
                fetched.end = fetched.end.max(if near { span(next).end } else { 0 });
                near
            };
            let together;
            (together, rest) = rest.split_at(1 + others.iter().take_while(is_near).count());
            let exists = match first.bytes {
                Bytes::Absent => false,
                Bytes::Whole { expected } => {
                    let all = ByteRange::All(chain.size_limit() as u64);
                    self.fetch(&first.key, expected, &all, buffer)?.is_some()
                }
                Bytes::Span(_, indexed) => {
                    let range = ByteRange::Span(fetched.clone());
                    let version = self.fetch(&first.key, true, &range, buffer)?;
                    let name = || self.name(&first.key);
                    ensure!(
                        version == Some(indexed),
                        Io,
                        "{}: it changed while it was read",
                        name()
                    );
                    true
                }
            };
            for chunk in together {
                let encoded = exists.then(|| match &chunk.bytes {
                    Bytes::Span(span, _) => {
                        &buffer[(span.start - fetched.start) as usize
                            ..(span.end - fetched.start) as usize]
                    }
                    _ => &buffer[..],
                });
                let taken = match encoded.zip(chunk.checksum) {
                    Some((bytes, checksum)) if !bytes.ends_with(&checksum) => {
                        Err(error!(Damaged, "{MISPLACED}"))
                    }
                    _ => take(&Region::cell(&chunk.index, &chain.shape), encoded),
                };
                taken.map_err(|cause| {
                    cause
                        .about(format_args!("chunk {:?}", chunk.index))
                        .about(self.name(&chunk.key))
                })?;
            }
        }
        Ok(())
    }

    /// Fills the parts of `output`, which is `region`, that `chunks` cover.
    fn execute(
        &self,
        chunks: &mut [ChunkRead],
        region: &Region,
        output: &mut ViewMut,
        memory: &mut Memory,
    ) -> Result<()> {
        let Memory { fetched, scratch } = memory;
        self.visit(chunks, fetched, |whole, encoded| {
            let part = whole.intersect(region);
            let mut output = output.region(&part.relative_to(region));
            self.decode(encoded, &part.relative_to(whole), &mut output, scratch)
        })
    }

    /// Fills `output` with `part` of a chunk, which may be absent.
    fn decode(
        &self,
        encoded: Option<&[u8]>,
        part: &Region,
        output: &mut ViewMut,
        scratch: &mut Scratch,
    ) -> Result<()> {
        let Some(encoded) = encoded else {
            output.fill(&self.metadata.fill);
            return Ok(());
        };
        self.metadata.chain.decode(encoded, part, output, scratch)
    }

    fn plan(&self, region: &Region, is_slow: bool) -> Result<Vec<ChunkRead>> {
        let mut plan = Vec::new();
        let places = region.cells(self.metadata.object_shape()).indices();
        parallel::with_threads(Some(NonZero::<usize>::MIN).filter(|_| !is_slow), || {
            let object =
                |place: Vec<usize>, buffer: &mut _| self.plan_object(&place, region, buffer);
            parallel::pipeline_with_scratch(places, object, |chunks| {
                plan.extend(chunks);
                Ok(())
            })
        })?;
        Ok(plan)
    }

    /// Does `work` on as many threads as suit the storage, telling it whether that is slow.
    fn with_requests(&self, work: impl FnOnce(bool) -> Result<()>) -> Result<()> {
        let requests = self
            .storage
            .concurrency()
            .filter(|_| parallel::threads() > 1);
        let outcome = parallel::with_threads(requests, || work(requests.is_some()));
        // Seals show that the shards are this store's, which saves a request.
        if outcome.is_ok() && self.is_sealed() && self.storage.concurrency().is_some() {
            return Ok(());
        }
        self.storage.expect_unchanged().and(outcome)
    }

    fn read_planned(&self, region: &Region, output: &mut ViewMut, is_slow: bool) -> Result<()> {
        let mut plan = self.plan(region, is_slow)?;
        let decoded = plan.len().saturating_mul(self.chunk_bytes());
        if parallel::threads() == 1 || !is_slow && decoded < WORTH_A_THREAD {
            let mut memory = SPARE_MEMORY.take().unwrap_or_default();
            self.execute(&mut plan, region, output, &mut memory)?;
            if self.chunk_bytes() <= WORTH_A_THREAD {
                SPARE_MEMORY.set(Some(memory));
            }
            return Ok(());
        }
        let chunks = region.cells(self.metadata.chunk_shape());
        // Slabs are quicker, if there are enough. Requests that wait for a server need only a few.
        let enough = if is_slow { 4 } else { parallel::threads() };
        match output.separable_axis() {
            Some(axis) if chunks.shape[axis] >= enough => {
                self.execute_in_slabs(&mut plan, region, output, axis)
            }
            _ => self.execute_in_turns(&mut plan, region, output, is_slow),
        }
    }

    fn chunk_bytes(&self) -> usize {
        self.metadata.chunk_shape().iter().product::<usize>() * self.metadata.data_type().size()
    }

    /// Each thread decodes straight into slabs of its own, which are cut along `axis`.
    fn execute_in_slabs(
        &self,
        plan: &mut [ChunkRead],
        region: &Region,
        output: &mut ViewMut,
        axis: usize,
    ) -> Result<()> {
        plan.sort_by_key(|chunk| chunk.index[axis]);
        let mut rest = output.map(|layout| layout);
        let mut slabs = Vec::new();
        for chunks in plan.chunk_by_mut(|a, b| a.index[axis] == b.index[axis]) {
            let first = Region::cell(&chunks[0].index, self.metadata.chunk_shape());
            let rows = first.intersect(region).range(axis);
            let output = rest.split_off(axis, rows.len());
            slabs.push((chunks, output, region.clone().with_range(axis, rows)));
        }
        parallel::for_each_with_scratch(slabs.into_iter(), |(chunks, mut output, slab), memory| {
            self.execute(chunks, &slab, &mut output, memory)
        })
    }

    /// For chunks that lie side by side in the output's memory, where no slabs can be cut. Each
    /// thread decodes into memory of its own, and they take turns to copy from that.
    fn execute_in_turns(
        &self,
        plan: &mut [ChunkRead],
        region: &Region,
        output: &mut ViewMut,
        is_slow: bool,
    ) -> Result<()> {
        let data_type = self.metadata.data_type();
        let axes = output.layout().axes();
        let output = Mutex::new(output);
        let batch_bytes = if is_slow {
            LONGEST_FETCH as usize
        } else {
            WORTH_A_THREAD / 2
        };
        let batches = plan.chunks_mut(batch_bytes.div_ceil(self.chunk_bytes()));
        parallel::for_each_with_scratch(
            batches,
            |chunks, (memory, staged): &mut (Memory, Array)| {
                let Memory { fetched, scratch } = memory;
                self.visit(chunks, fetched, |whole, encoded| {
                    let part = whole.intersect(region);
                    staged.reuse(data_type, &part.shape, &axes)?;
                    self.decode(
                        encoded,
                        &part.relative_to(whole),
                        &mut staged.view_mut(),
                        scratch,
                    )?;
                    let mut output = output.lock().unwrap_or_else(PoisonError::into_inner);
                    output
                        .region(&part.relative_to(region))
                        .copy_from(&staged.view());
                    Ok(())
                })
            },
        )
    }
}

impl Source for StoredArray {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let mut read = || self.with_requests(|is_slow| self.read_planned(region, output, is_slow));
        let has_indexes = !self.indexes.is_empty();
        match read() {
            // Another program may have rewritten a shard since its index was read.
            Err(_) if has_indexes => {
                self.indexes.clear();
                close_kept_files();
                read()
            }
            outcome => outcome,
        }
    }

    fn forward(&self, region: &Region, place: &Layout, to: &mut dyn Receiver) -> Result<bool> {
        if !self.metadata.chain.is_bare_zfp() {
            return Ok(false);
        }
        // What has been sent cannot be taken back, so the indexes must be right the first time.
        self.indexes.clear();
        self.with_requests(|is_slow| {
            self.forward_planned(self.plan(region, is_slow)?, region, place, to)
        })
        .map(|()| true)
    }

    fn tiling(&self) -> Option<Tiling> {
        Some(Tiling {
            granule: self.metadata.chunk_shape().to_vec(),
            axes: self.metadata.chain.axes.clone(),
        })
    }

    fn as_sparse(&self) -> Option<&dyn Sparse> {
        (self.manifest.is_some() && self.metadata.notes.sparse.is_some()).then_some(self)
    }
}

impl Sparse for StoredArray {
    fn occupied(&self, within: &Region, tile: &[usize]) -> Result<Vec<Vec<usize>>> {
        let metadata = &self.metadata;
        let (whole, mut tiles, mut buffer) =
            (Region::whole(&metadata.shape), Vec::new(), Vec::new());
        let places = self
            .manifest
            .iter()
            .flat_map(Manifest::places)
            .map(|place| metadata.objects().index_at(place));
        for place in places.filter(|place| {
            !Region::cell(place, metadata.object_shape())
                .intersect(within)
                .is_empty()
        }) {
            let chunks = self.plan_object(&place, within, &mut buffer)?;
            for chunk in chunks.iter().filter(|chunk| chunk.bytes != Bytes::Absent) {
                tiles.extend(
                    Region::cell(&chunk.index, metadata.chunk_shape())
                        .intersect(&whole)
                        .cells(tile)
                        .indices(),
                );
            }
        }
        tiles.sort_unstable();
        tiles.dedup();
        Ok(tiles)
    }
}
