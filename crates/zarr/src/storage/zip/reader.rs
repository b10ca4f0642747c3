//! Reads a store in a zip file, in place.

use std::{
    fmt,
    io::{self, Read},
    num::NonZero,
    path::Path,
    sync::Arc,
};

use crc_fast::CrcAlgorithm::Crc32IsoHdlc;
use fieldpack_runtime::{Context, Result, ensure, error, parallel};
use zip::{
    ZipArchive, ZipReadOptions,
    read::{ZipArchiveMetadata, ZipFile},
};

use super::{
    archive::{Archive, Cursor, Place, reading_error},
    comment,
    directory::{Directory, Entry},
    inflated::InflatedEntries,
};
use crate::storage::{ByteRange, Storage, Version, folder::BRIDGED_GAP};

const MAGIC: &[u8] = b"PK";
/// The part of an entry's header that says where its bytes begin is shorter than this.
const HEADER_WINDOW: u64 = 64;
/// Room for an entry's two headers, when it is read through.
const HEADERS_SIZE: u64 = 1024;
/// The directory of a few thousand entries comes in one request.
const DIRECTORY_WINDOW: u64 = 256 << 10;
const MAX_WINDOW: u64 = 4 << 20;
/// A compressed entry is inflated in memory. No writer's shards come near this.
const MAX_INFLATED_SIZE: u64 = 2 << 30;

/// A store in a zip file, which may have been written by any program.
pub struct ZipStorage {
    /// The path or the URL.
    name: String,
    pub(super) archive: Archive,
    listing: Arc<ZipArchiveMetadata>,
    comment: Vec<u8>,
    directory_start: u64,
    pub(super) directory: Directory,
    inflated: InflatedEntries,
}

impl ZipStorage {
    /// The store in the file at `path`, or `None` if that is no zip file or holds no store.
    pub fn in_file(path: &Path) -> Result<Option<Self>> {
        let name = path.display().to_string();
        let archive = Archive::of_file(path).about(&name)?;
        let mut start = Vec::new();
        let magic_span = 0..archive.size().min(MAGIC.len() as u64);
        archive.read(magic_span, &mut start).about(&name)?;
        if start != MAGIC {
            return Ok(None);
        }
        Self::in_archive(archive, &name).about(&name)
    }

    /// The store in the object of `folder` that has `key`, or `None` if there is no such object.
    pub fn in_object(folder: Arc<dyn Storage>, key: &str) -> Result<Option<Self>> {
        let name = format!("{folder}/{key}");
        let Some(archive) = Archive::of_object(folder, key)? else {
            return Ok(None);
        };
        let storage = Self::in_archive(archive, &name).about(&name)?;
        ensure!(
            storage.is_some(),
            Damaged,
            "{name}: it is not a Zarr store: it has no zarr.json"
        );
        Ok(storage)
    }

    fn in_archive(archive: Archive, name: &str) -> Result<Option<Self>> {
        let cursor = Cursor::new(&archive, DIRECTORY_WINDOW);
        let zip = ZipArchive::new(cursor).map_err(reading_error)?;
        let listing = zip.metadata();
        let comment = zip.comment().to_vec();
        let directory_start = zip.central_directory_start();
        let Some(directory) = Directory::of(&listing)? else {
            return Ok(None);
        };
        Ok(Some(Self {
            name: name.into(),
            archive,
            listing,
            comment,
            directory_start,
            directory,
            inflated: InflatedEntries::default(),
        }))
    }

    /// Gives `read` the object of `entry` as a stream, which checks its checksum at its end.
    fn stream<T>(
        &self,
        entry: &Entry,
        window_size: u64,
        options: ZipReadOptions,
        read: impl FnOnce(ZipFile<Cursor>) -> io::Result<T>,
    ) -> Result<T> {
        let mut cursor = Cursor::new(&self.archive, window_size);
        let listed = self.listing.entry(entry.index).map_err(reading_error)?;
        let stream = listed
            .with_reader(&mut cursor, options)
            .map_err(reading_error)?;
        read(stream).map_err(reading_error)
    }

    /// Gives `read` the object of `entry`, and checks that it has taken all of it.
    pub(super) fn read_through(
        &self,
        entry: &Entry,
        options: ZipReadOptions,
        read: impl FnOnce(&mut dyn Read) -> io::Result<u64>,
    ) -> Result<()> {
        let window_size = MAX_WINDOW.min(entry.size.saturating_add(HEADERS_SIZE));
        // One byte more shows that an entry is too long, without inflating all that follows.
        let limit = entry.size.saturating_add(1);
        let size = self.stream(entry, window_size, options, |stream| {
            read(&mut stream.take(limit))
        })?;
        ensure!(
            size == entry.size,
            Damaged,
            "it does not have the size that the zip file states"
        );
        Ok(())
    }

    fn inflate(&self, entry: &Entry, buffer: &mut Vec<u8>) -> Result<()> {
        buffer.clear();
        self.read_through(entry, ZipReadOptions::new(), |stream| {
            Ok(stream.read_to_end(buffer)? as u64)
        })
    }

    fn start_of(&self, entry: &Entry) -> Result<u64> {
        if let Some(&start) = entry.start.get() {
            return Ok(start);
        }
        let start = self.stream(entry, HEADER_WINDOW, ZipReadOptions::new(), |stream| {
            Ok(stream.data_start())
        })?;
        let is_in_file = |start: &u64| start.saturating_add(entry.size) <= self.archive.size();
        let start = start
            .filter(is_in_file)
            .ok_or_else(|| error!(Damaged, "it reaches past the end of the zip file"))?;
        Ok(*entry.start.get_or_init(|| start))
    }

    fn read_entry(&self, entry: &Entry, range: &ByteRange, buffer: &mut Vec<u8>) -> Result<()> {
        let span = range.within(entry.size)?;
        let is_whole = matches!(range, ByteRange::All(_));
        if span.is_empty() {
            buffer.clear();
            return Ok(());
        }
        if entry.is_plain {
            let start = self.start_of(entry)?;
            self.archive
                .read(start + span.start..start + span.end, buffer)?;
            ensure!(
                !is_whole || crc_fast::checksum(Crc32IsoHdlc, buffer) == u64::from(entry.crc32),
                Damaged,
                "it is damaged: the zip file's checksum does not match"
            );
            return Ok(());
        }

        ensure!(
            entry.size <= MAX_INFLATED_SIZE,
            Unsupported,
            "its {} bytes are too many to inflate in memory: unzip the store first",
            entry.size
        );
        if is_whole {
            return self.inflate(entry, buffer);
        }
        let place = self.inflated.place_for(entry);
        let bytes = place.get_or_make(|| {
            let mut bytes = Vec::new();
            self.inflate(entry, &mut bytes)?;
            bytes.shrink_to_fit();
            Ok(bytes)
        })?;
        buffer.clear();
        buffer.extend_from_slice(&bytes[span.start as usize..span.end as usize]);
        Ok(())
    }

    /// Other programs refuse an entry whose checksum is wrong, or whose two headers disagree.
    fn audit_entry(&self, entry: &Entry) -> Result<()> {
        let options = ZipReadOptions::new().enforce_header_consistency(true);
        self.read_through(entry, options, |stream| io::copy(stream, &mut io::sink()))
    }
}

impl fmt::Display for ZipStorage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl Storage for ZipStorage {
    fn read(&self, key: &str, range: &ByteRange, buffer: &mut Vec<u8>) -> Result<Option<Version>> {
        let Some(entry) = self.directory.entries.get(key) else {
            return Ok(None);
        };
        if let Err(cause) = self.read_entry(entry, range, buffer) {
            // A change of the file is the likely cause, if there was one.
            self.expect_unchanged()?;
            return Err(cause.about(format_args!("{self}/{key}")));
        }
        Ok(Some(Version::of(entry.size, entry.crc32)))
    }

    fn folders(&self, prefix: &str) -> Result<Vec<String>> {
        Ok(self.directory.folders(prefix))
    }

    fn bridged_gap(&self) -> u64 {
        match &self.archive.place {
            Place::File(_) => BRIDGED_GAP,
            Place::Object { folder, .. } => folder.bridged_gap(),
        }
    }

    fn concurrency(&self) -> Option<NonZero<usize>> {
        match &self.archive.place {
            Place::File(_) => None,
            Place::Object { folder, .. } => folder.concurrency(),
        }
    }

    fn fingerprint(&self) -> Result<Option<u128>> {
        let mut hasher = twox_hash::XxHash3_128::new();
        for (key, entry) in &self.directory.entries {
            hasher.write(format!("{key} {} {}\n", entry.size, entry.crc32).as_bytes());
        }
        Ok(Some(hasher.finish_128()))
    }

    fn expect_unchanged(&self) -> Result<()> {
        self.archive.expect_unchanged().about(self)
    }

    fn audit(&self, proceed: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        comment::check(&self.archive, &self.comment, self.directory_start).about(self)?;
        parallel::with_threads(self.concurrency(), || {
            parallel::pipeline(
                self.directory.entries.iter(),
                |(key, entry)| self.audit_entry(entry).about(format_args!("{self}/{key}")),
                |()| proceed(),
            )
        })
    }
}
