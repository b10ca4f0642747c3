//! Damage is reported, and never read as values.

use fieldpack_array::{Array, DataType};
use fieldpack_bound::Bound;
use fieldpack_runtime::{ErrorKind, Result};

use super::fixture::{Packed, Recipe, array_of, wave};
use crate::{Audit, Codec, decode_chunk, seal};

/// Two shards of two chunks each, or without shards four chunks.
fn small_store(no_shards: bool) -> Packed {
    let mut recipe = Recipe::new(Codec::None, Bound::Lossless, &[2]);
    recipe.capacity = Some(vec![4]);
    recipe.options.no_shards = no_shards;
    recipe
        .write(&Array::vector(&[1u8, 2, 3, 4, 5, 6, 7, 8]))
        .unwrap()
}

fn sharded_store() -> Packed {
    small_store(false)
}

fn audit(packed: &Packed) -> Result<Audit> {
    packed.open()?.audit(&mut || Ok(()))
}

#[track_caller]
fn assert_damaged<T>(outcome: Result<T>, phrase: &str) {
    let cause = outcome.err().expect("the damage was not noticed");
    assert_eq!(cause.kind(), ErrorKind::Damaged);
    assert!(cause.to_string().contains(phrase), "{cause}");
}

#[test]
fn a_flipped_bit_anywhere_in_a_shard_is_noticed() {
    let packed = sharded_store();
    let sound = packed.memory.get("data/c.1");
    for offset in 0..sound.len() {
        let mut damaged = sound.clone();
        damaged[offset] ^= 1 << (offset % 8);
        packed.memory.set("data/c.1", damaged);
        assert_damaged(packed.read(), "memory/data/c.1: ");
    }
}

#[test]
fn a_missing_or_misplaced_shard_is_noticed() {
    let packed = sharded_store();
    packed.memory.set("data/c.1", packed.memory.get("data/c.0"));
    assert_damaged(packed.read(), "in the wrong place");
    packed.memory.objects().remove("data/c.1");
    assert_damaged(packed.read(), "it was written, but is missing");
}

#[test]
fn chunks_that_have_changed_places_in_a_shard_are_noticed() {
    let packed = sharded_store();
    let mut shard = packed.memory.get("data/c.0");
    let chunk_size = 2 + 4;
    shard[..2 * chunk_size].rotate_left(chunk_size);
    packed.memory.set("data/c.0", shard);
    assert_damaged(packed.read(), "in the wrong place");
}

#[test]
fn an_audit_notices_loose_chunks_that_have_changed_places() {
    let packed = small_store(true);
    assert!(audit(&packed).is_ok());
    let first = packed.memory.get("data/c.0");
    packed.memory.set("data/c.0", packed.memory.get("data/c.1"));
    packed.memory.set("data/c.1", first);
    assert_damaged(
        audit(&packed),
        "a chunk is stale, in the wrong place or rewritten",
    );
}

#[test]
fn a_shard_without_its_seal_is_read_and_named_as_rewritten() {
    let packed = sharded_store();
    let field = packed.field().unwrap();
    let values = field.read_all().unwrap();
    let mut shard = packed.memory.get("data/c.1");
    let chunks_end = 2 * (2 + 4);
    shard.drain(chunks_end..chunks_end + seal::size(2));
    packed.memory.set("data/c.1", shard);

    // The field still has the index of the shard as it was.
    assert_eq!(field.read_all().unwrap().bytes(), values.bytes());
    assert_eq!(audit(&packed).unwrap().rewritten, ["data/c.1"]);
}

#[test]
fn changed_metadata_is_damage_in_our_form_and_an_edit_in_any_other() {
    let packed = sharded_store();
    assert!(packed.open().unwrap().edited().is_empty());
    let node = String::from_utf8(packed.memory.get("data/zarr.json")).unwrap();
    let shortened = node.replace(r#""shape":[8]"#, r#""shape":[7]"#);

    packed.memory.set("data/zarr.json", shortened.clone());
    let store = packed.open().unwrap();
    let cause = &store.unreadable[0].cause;
    assert!(
        cause
            .to_string()
            .ends_with("it differs from its copy in the root's")
    );

    packed
        .memory
        .set("data/zarr.json", shortened.replace(',', ",\n"));
    assert_eq!(packed.open().unwrap().edited(), ["data"]);
    assert_eq!(packed.read().unwrap().bytes(), [1, 2, 3, 4, 5, 6, 7]);
}

/// Once another program has rewritten the root, no checksum covers an array's list of shards.
#[test]
fn a_shard_whose_digest_is_lost_does_not_read_as_fill() {
    let packed = sharded_store();
    let root = packed.memory.get("zarr.json");
    packed.memory.set("zarr.json", root.trim_ascii_end());
    let mut node = String::from_utf8(packed.memory.get("data/zarr.json")).unwrap();
    let between_digests = node.find(' ').unwrap();
    node.replace_range(between_digests..=between_digests + 16, "");
    packed.memory.set("data/zarr.json", node);
    assert_damaged(packed.read(), "2 shards have 1 digests");
}

#[test]
fn a_changed_root_fails_its_checksum() {
    let packed = sharded_store();
    let root = String::from_utf8(packed.memory.get("zarr.json")).unwrap();
    packed
        .memory
        .set("zarr.json", root.replace("uint8", "int8"));
    assert_damaged(packed.open(), "the checksum does not match");
}

/// Other programs write chunks without checksums, so each codec meets damage by itself.
#[test]
fn no_codec_panics_on_a_damaged_chunk() {
    let mut random = fastrand::Rng::with_seed(1);
    let array = array_of(DataType::F32, &[9, 12], wave);
    let mut output = array.clone();
    for name in Codec::names() {
        let mut recipe = Recipe::new(name.parse().unwrap(), Bound::Lossless, &[9, 12]);
        recipe.options.no_shards = true;
        let packed = recipe.write(&array).unwrap();
        let store = packed.open().unwrap();
        let metadata = &store.arrays[0].metadata;
        let mut codecs = metadata.chain.to_json();
        let mut sound = packed.memory.get("data/c.0.0");
        codecs.pop();
        sound.truncate(sound.len() - 4);
        decode_chunk(&codecs, &sound, &mut output.view_mut()).unwrap();

        for _ in 0..200 {
            let mut damaged = sound.clone();
            damaged[random.usize(..sound.len().min(60))] ^= 1 << random.u8(..8);
            _ = decode_chunk(&codecs, &damaged, &mut output.view_mut());
        }
        let half = &sound[..sound.len() / 2];
        assert!(
            decode_chunk(&codecs, half, &mut output.view_mut()).is_err(),
            "{name}"
        );
    }
}
