use std::{collections::BTreeMap, fs, path::Path};

use fieldpack_runtime::OutputRequest;

use super::{ZipStaging, ZipStorage};
use crate::storage::{ByteRange, Destination, Storage};

fn begin(path: &Path) -> ZipStaging {
    let staging = ZipStaging::begin(OutputRequest::new(path)).unwrap();
    staging.put("zarr.json", b"{}").unwrap();
    staging
}

fn read(storage: &ZipStorage, key: &str, range: &ByteRange) -> Vec<u8> {
    let mut bytes = vec![7; 3];
    storage.read(key, range, &mut bytes).unwrap().unwrap();
    bytes
}

#[test]
fn objects_that_are_written_in_turns_come_back_in_any_part() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.zip");
    let mut random = fastrand::Rng::with_seed(1);
    let staging = begin(&path);
    let mut expected = BTreeMap::<String, Vec<u8>>::new();
    // Each round outgrows the spool's memory, and the second uses its room again.
    for round in 0..2 {
        let keys: Vec<String> = (0..5)
            .map(|number| format!("a/c.{round}.{number}"))
            .collect();
        let mut uploads: Vec<_> = keys
            .iter()
            .map(|key| staging.create(key).unwrap())
            .collect();
        for _ in 0..60 {
            let number = random.usize(..keys.len());
            let mut piece = vec![0; random.usize(..300_000)];
            random.fill(&mut piece);
            uploads[number].append(&piece).unwrap();
            expected
                .entry(keys[number].clone())
                .or_default()
                .extend(piece);
        }
        for upload in uploads {
            upload.finish().unwrap();
        }
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    let size = staging.commit().unwrap();
    assert_eq!(size, path.metadata().unwrap().len());

    let storage = ZipStorage::in_file(&path).unwrap().unwrap();
    storage.audit(&mut || Ok(())).unwrap();
    for (key, bytes) in &expected {
        assert!(read(&storage, key, &ByteRange::All(u64::MAX)) == *bytes);
        let start = random.usize(..bytes.len());
        let end = random.usize(start..=bytes.len());
        let span = ByteRange::Span(start as u64..end as u64);
        assert!(read(&storage, key, &span) == bytes[start..end]);
        assert!(read(&storage, key, &ByteRange::Suffix(9)) == bytes[bytes.len() - 9..]);
        let beyond = ByteRange::Span(0..bytes.len() as u64 + 1);
        assert!(storage.read(key, &beyond, &mut Vec::new()).is_err());
    }
}

#[test]
fn folders_are_listed_whatever_sorts_between_them() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.zip");
    let staging = begin(&path);
    for key in ["a/1", "a/b/1", "a/c/d/1", "a.b/1", "a0", "a0b/1", "b"] {
        staging.put(key, b"").unwrap();
    }
    staging.commit().unwrap();
    let storage = ZipStorage::in_file(&path).unwrap().unwrap();
    assert_eq!(storage.folders("").unwrap(), ["a.b", "a", "a0b"]);
    assert_eq!(storage.folders("a/").unwrap(), ["b", "c"]);
    assert!(storage.folders("b/").unwrap().is_empty());
}

#[test]
fn a_file_that_appears_meanwhile_is_not_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.zip");
    let request = OutputRequest {
        overwrite: true,
        ..OutputRequest::new(&path)
    };
    let staging = ZipStaging::begin(request).unwrap();
    fs::write(&path, "a thesis").unwrap();
    assert!(staging.commit().is_err());
    drop(staging);
    assert_eq!(fs::read_to_string(&path).unwrap(), "a thesis");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}
