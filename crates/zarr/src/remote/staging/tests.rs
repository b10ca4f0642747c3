//! The staging protocol, on a bucket in memory. No request leaves the process.

use std::sync::Arc;

use object_store::{ObjectStoreExt, memory::InMemory};

use super::{upload::PART_SIZE, *};
use crate::remote::{client::key_in, url::Url};

const OUTPUT: &str = "s3://bucket/out.zarr";

#[derive(Default)]
struct Bucket {
    objects: Arc<InMemory>,
}

impl Bucket {
    fn client(&self) -> Client {
        let url = Url::parse(Path::new(OUTPUT)).unwrap().unwrap();
        Client::connected_to(url, self.objects.clone()).unwrap()
    }

    fn begin(&self, overwrite: bool) -> Result<RemoteStaging> {
        let request = OutputRequest {
            overwrite,
            ..OutputRequest::new(Path::new(OUTPUT))
        };
        RemoteStaging::begin(Remote::with_client(self.client()), request)
    }

    /// Stages a group with one array of this name.
    fn stage(&self, array: &str) -> RemoteStaging {
        let staging = self.begin(true).unwrap();
        for key in [
            format!("{array}/c.0"),
            format!("{array}/zarr.json"),
            "zarr.json".into(),
        ] {
            staging.put(&key, array.as_bytes()).unwrap();
        }
        staging.transfers.expect_all(&staging.client).unwrap();
        staging
    }

    fn put(&self, folder: &str, key: &str, text: &str) {
        let client = self.client();
        let key = key_in(folder, key).unwrap();
        let bytes = text.as_bytes().to_vec();
        client
            .request(async |store| store.put(&key, bytes.into()).await)
            .unwrap();
    }

    fn keys(&self, folder: &str) -> Vec<String> {
        let client = self.client();
        let folder = BucketFolder {
            client: &client,
            name: folder.into(),
        };
        folder.list().unwrap().into_keys().collect()
    }
}

fn refusal(outcome: Result<RemoteStaging>) -> String {
    outcome.err().unwrap().to_string()
}

/// Makes the output point to what `staging` has staged, as the first step of a commit does.
fn point_to(staging: &RemoteStaging) {
    let output = staging.output();
    let mut pointer = Pointer::over(&output, &staging.run, output.root().unwrap());
    pointer.renew().unwrap();
}

#[test]
fn replacing_a_store_drops_its_members_and_keeps_the_users_objects() {
    let bucket = Bucket::default();
    bucket.stage("old").commit().unwrap();
    bucket.put("out.zarr", "notes.txt", "mine");
    assert!(refusal(bucket.begin(false)).ends_with(STORE_EXISTS));

    let staging = bucket.stage("new");
    staging.commit().unwrap();
    assert_eq!(
        bucket.keys("out.zarr"),
        ["new/c.0", "new/zarr.json", "notes.txt", "zarr.json"]
    );
    assert_eq!(staging.output().root().unwrap().unwrap().bytes, b"new");
    assert!(bucket.keys("out.zarr.partial").is_empty());
}

#[test]
fn a_folder_that_is_no_store_is_never_replaced() {
    let bucket = Bucket::default();
    bucket.put("out.zarr", "notes.txt", "mine");
    assert!(refusal(bucket.begin(true)).ends_with(NOT_A_STORE));
}

#[test]
fn what_a_pointer_points_to_stays_until_the_next_run_commits() {
    let bucket = Bucket::default();
    let failed = bucket.stage("failed");
    point_to(&failed);
    bucket.put("out.zarr", "failed/c.0", "copied before its metadata");
    assert!(refusal(bucket.begin(true)).contains("another run is replacing it"));
    failed.discard().unwrap();
    drop(failed);
    assert_eq!(bucket.keys("out.zarr.partial").len(), 3);

    bucket.stage("new").commit().unwrap();
    assert_eq!(
        bucket.keys("out.zarr"),
        ["new/c.0", "new/zarr.json", "zarr.json"]
    );
    assert!(bucket.keys("out.zarr.partial").is_empty());
}

#[test]
fn a_root_that_has_changed_since_it_was_seen_is_not_replaced() {
    let bucket = Bucket::default();
    let staging = bucket.stage("first");
    let output = staging.output();
    output.replace_root(None, b"first").unwrap();
    bucket.put("out.zarr", "zarr.json", "second");
    let cause = output.replace_root(Some(b"first"), b"third").unwrap_err();
    assert_eq!(cause.to_string(), "another run has replaced it meanwhile");
}

#[test]
fn an_object_is_whole_however_its_pieces_fall_on_its_parts() {
    let mut random = fastrand::Rng::with_seed(7);
    let staging = Bucket::default().begin(false).unwrap();
    let mut bytes = vec![0; 2 * PART_SIZE + 1];
    random.fill(&mut bytes);
    for size in [PART_SIZE, PART_SIZE + 1, 2 * PART_SIZE, 2 * PART_SIZE + 1] {
        let mut upload = staging.create(ZARR_JSON).unwrap();
        for piece in bytes[..size].chunks(random.usize(1 << 20..2 * PART_SIZE)) {
            upload.append(piece).unwrap();
        }
        upload.finish().unwrap();
        staging.transfers.expect_all(&staging.client).unwrap();
        let stored = staging.staged().root().unwrap().unwrap();
        assert!(stored.bytes == bytes[..size], "{size}");
    }
}

#[test]
fn the_recent_work_of_another_host_is_left_alone() {
    let bucket = Bucket::default();
    bucket.put("out.zarr.partial", "run-another_host-1-1-0/c.0", "theirs");
    bucket.stage("ours").discard().unwrap();
    assert_eq!(
        bucket.keys("out.zarr.partial"),
        ["run-another_host-1-1-0/c.0"]
    );
}
