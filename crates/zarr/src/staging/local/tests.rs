//! What is at the output, and beside it, after each way in which a run can go.

use fieldpack_runtime::ErrorKind;
use tempfile::TempDir;

use super::*;
use crate::Destination;

/// An output in a temporary folder.
struct Site {
    folder: TempDir,
    output: PathBuf,
}

#[derive(PartialEq)]
enum Flag {
    Neither,
    Overwrite,
    Resume,
}

impl Site {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let output = folder.path().join("out.zarr");
        Self { folder, output }
    }

    fn begin(&self, flag: Flag) -> Result<Staging> {
        let request = OutputRequest {
            overwrite: flag == Flag::Overwrite,
            ..OutputRequest::new(&self.output)
        };
        match flag {
            Flag::Resume => Staging::resume(request),
            Flag::Neither | Flag::Overwrite => Staging::begin(request),
        }
    }

    /// Stages an array whose one chunk has this key.
    fn stage(&self, flag: Flag, chunk_key: &str) -> Staging {
        let staging = self.begin(flag).unwrap();
        let destination = staging.destination();
        destination.put(chunk_key, b"chunk").unwrap();
        destination
            .put("zarr.json", br#"{"zarr_format": 3}"#)
            .unwrap();
        staging
    }

    /// The paths of all files and folders, in order.
    fn entries(&self) -> Vec<String> {
        let tree = fieldpack_runtime::list_tree(self.folder.path()).unwrap();
        let mut paths: Vec<String> = tree
            .iter()
            .map(|entry| entry.path.display().to_string())
            .collect();
        paths.sort();
        paths
    }
}

fn refusal(outcome: Result<Staging>) -> String {
    let cause = outcome.err().unwrap();
    assert_eq!(cause.kind(), ErrorKind::Exists);
    cause.to_string()
}

#[test]
fn a_store_appears_only_on_commit_and_leaves_nothing_beside_it() {
    let site = Site::new();
    let staging = site.stage(Flag::Neither, "c.0");
    assert!(!site.output.exists());
    staging.commit().unwrap();
    drop(staging);
    assert_eq!(
        site.entries(),
        ["out.zarr", "out.zarr/c.0", "out.zarr/zarr.json"]
    );
}

#[test]
fn replacing_a_store_drops_its_chunks_and_keeps_the_users_files() {
    let site = Site::new();
    site.stage(Flag::Neither, "c.0").commit().unwrap();
    fs::write(site.output.join("notes.txt"), "mine").unwrap();
    assert!(refusal(site.begin(Flag::Neither)).ends_with("add --overwrite to replace it"));

    site.stage(Flag::Overwrite, "c.1").commit().unwrap();
    let expected = [
        "out.zarr",
        "out.zarr/c.1",
        "out.zarr/notes.txt",
        "out.zarr/zarr.json",
    ];
    assert_eq!(site.entries(), expected);
}

#[test]
fn a_folder_that_is_no_store_is_never_replaced() {
    let site = Site::new();
    fs::create_dir(&site.output).unwrap();
    assert!(refusal(site.begin(Flag::Overwrite)).contains("is not a Zarr store"));
    assert_eq!(site.entries(), ["out.zarr"]);
}

#[test]
fn a_second_run_gives_way_to_one_that_is_alive() {
    let site = Site::new();
    let first = site.stage(Flag::Neither, "c.0");
    assert!(refusal(site.begin(Flag::Neither)).contains("another run is writing it"));
    first.commit().unwrap();
}

#[test]
fn only_a_run_that_resumes_finds_the_earlier_work() {
    let site = Site::new();
    site.stage(Flag::Neither, "c.0")
        .journal
        .put("step", &7)
        .unwrap();

    let resumed = site.begin(Flag::Resume).unwrap();
    assert!(resumed.has_objects());
    assert_eq!(resumed.journal.get("step"), Ok(Some(7)));
    drop(resumed);

    let fresh = site.begin(Flag::Neither).unwrap();
    assert!(!fresh.has_objects() && !fresh.journal.has("step"));
    fresh.discard().unwrap();
    drop(fresh);
    assert!(site.entries().is_empty());
}

#[test]
fn a_run_that_was_taken_for_dead_can_neither_write_nor_commit() {
    let site = Site::new();
    let staging = site.stage(Flag::Neither, "c.0");
    fs::remove_dir(&staging.claim.folder).unwrap();
    assert!(staging.destination().put("c.1", b"late").is_err());
    assert!(staging.commit().is_err());
    assert!(!site.output.exists());
}

#[test]
fn a_store_that_a_killed_run_had_moved_aside_is_put_back() {
    let site = Site::new();
    site.stage(Flag::Neither, "c.0").commit().unwrap();
    let partial = Staging::folder_for(&site.output);
    fs::create_dir(&partial).unwrap();
    fs::rename(&site.output, partial.join(OLD_STORE)).unwrap();
    assert_eq!(
        Staging::displaced(&site.output),
        Some(partial.join(OLD_STORE))
    );

    assert!(refusal(site.begin(Flag::Neither)).ends_with("add --overwrite to replace it"));
    assert_eq!(
        site.entries(),
        ["out.zarr", "out.zarr/c.0", "out.zarr/zarr.json"]
    );
}
