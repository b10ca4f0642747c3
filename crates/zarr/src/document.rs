//! Files of metadata, and whether they are as we wrote them.
//!
//! Zarr's JSON has no checksum, and other programs may rightly edit it. But they all lay it out in
//! their own way, whereas *our form* is one line without spaces. A file in that form that is not
//! what we wrote is therefore damaged, and a file in any other form has been rewritten on purpose.

use std::mem;

use fieldpack_dataset::Attributes;
use fieldpack_runtime::{Context, Result, ensure};
use serde_json::Value;
use twox_hash::XxHash3_128;

use crate::{
    json,
    notes::FORMAT_ATTRIBUTE,
    storage::{ByteRange, Storage, Version, generation::ROOT_START},
};

const MAX_SIZE: u64 = 256 << 20;
/// How each of our files begins.
const OUR_START: &str = r#"{"zarr_format":3,""#;
/// It covers all of the root's file that follows its digits.
pub(crate) const CHECKSUM_ATTRIBUTE: &str = "fieldpack_checksum";
const CHECKSUM_DIGITS: usize = 32;

/// While a store in S3 is replaced, its root is only a *pointer* to the new one. This member of a
/// pointer has the name of the run that has staged that store.
pub(crate) const POINTER: &str = "fieldpack_moving_from";
/// A larger root is no pointer, and so need not be parsed to tell.
const MAX_POINTER_SIZE: usize = 1024;

/// A file of JSON.
pub(crate) struct Document {
    bytes: Vec<u8>,
    pub version: Version,
    /// What errors call it.
    name: String,
}

impl Document {
    /// Returns `None` if there is no such object.
    pub(crate) fn read(storage: &dyn Storage, key: &str) -> Result<Option<Self>> {
        let mut bytes = Vec::new();
        let Some(version) = storage.read(key, &ByteRange::All(MAX_SIZE), &mut bytes)? else {
            return Ok(None);
        };
        Ok(Some(Self {
            bytes,
            version,
            name: format!("{storage}/{key}"),
        }))
    }

    pub(crate) fn parse(&self) -> Result<Value> {
        json::parse(&self.bytes).about(&self.name)
    }

    /// See [`pointed_run`].
    pub(crate) fn pointed_run(&self) -> Option<String> {
        pointed_run(&self.bytes)
    }

    /// Whether the file is laid out as we write it.
    pub(crate) fn has_our_form(&self) -> bool {
        let Some(line) = self.bytes.strip_suffix(b"\n") else {
            return false;
        };
        line.starts_with(OUR_START.as_bytes()) && !line.contains(&b'\n')
    }

    /// Whether the file is exactly what we would write for `node`.
    pub(crate) fn is_text_of(&self, node: &Value) -> bool {
        self.bytes == node_text(node).as_bytes()
    }

    /// Refuses a root in our form that does not match its checksum. `attrs` are its attributes.
    pub(crate) fn check_root(&self, attrs: &Value) -> Result<()> {
        // Format 1 has no checksum. Damage to one sign of a later format leaves another.
        let is_after_format_1 = attrs[FORMAT_ATTRIBUTE]
            .as_u64()
            .is_some_and(|format| format > 1);
        let should_have_checksum = is_after_format_1
            || attrs.get(CHECKSUM_ATTRIBUTE).is_some()
            || has_checksum_name_in_place(&self.bytes);
        if self.has_our_form() && should_have_checksum {
            ensure!(
                matches_checksum(&self.bytes),
                Damaged,
                "{}: it is damaged: the checksum does not match",
                self.name
            );
        }
        Ok(())
    }
}

/// Whether the checksum's name is where we write it. That shows even if damage to the word
/// `attributes` hides them all.
fn has_checksum_name_in_place(root: &[u8]) -> bool {
    let name = format!(r#""{CHECKSUM_ATTRIBUTE}":""#);
    let start = root.get(..ROOT_START.len()).unwrap_or_default();
    start.ends_with(name.as_bytes())
}

fn matches_checksum(root: &[u8]) -> bool {
    let Some(rest) = root.strip_prefix(ROOT_START.as_bytes()) else {
        return false;
    };
    let Some((digits, covered)) = rest.split_at_checked(CHECKSUM_DIGITS) else {
        return false;
    };
    digits == checksum(covered).as_bytes()
}

fn checksum(bytes: &[u8]) -> String {
    format!("{:0CHECKSUM_DIGITS$x}", XxHash3_128::oneshot(bytes))
}

/// The name of a run, if the file of a `root` is only a [pointer](POINTER) to what that has staged.
pub(crate) fn pointed_run(root: &[u8]) -> Option<String> {
    if root.len() > MAX_POINTER_SIZE {
        return None;
    }
    let root = json::parse(root).ok()?;
    let name = root[POINTER].as_str()?;
    // The name becomes part of a URL, which must not lead anywhere else.
    if !name
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    {
        return None;
    }
    Some(name.to_owned())
}

/// The file of a node below the root.
pub(crate) fn node_text(node: &Value) -> String {
    format!("{node}\n")
}

/// The file of the root, with its checksum as its first attribute.
pub(crate) fn root_text(mut root: Value) -> Result<String> {
    let mut attrs = Attributes::new();
    attrs.insert(
        CHECKSUM_ATTRIBUTE.into(),
        "0".repeat(CHECKSUM_DIGITS).into(),
    );
    if let Some(others) = root["attributes"].as_object_mut() {
        attrs.extend(mem::take(others));
    }
    root["attributes"] = attrs.into();
    let mut text = node_text(&root);
    let size = text.len() as u64;
    ensure!(
        size <= MAX_SIZE,
        Unsupported,
        "its {size} bytes of metadata are above the limit of {MAX_SIZE}"
    );
    let digits = ROOT_START.len()..ROOT_START.len() + CHECKSUM_DIGITS;
    let checksum = checksum(&text.as_bytes()[digits.end..]);
    text.replace_range(digits, &checksum);
    Ok(text)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Whether a root is taken to be exactly as we wrote it.
    fn passes_as_untouched(bytes: &[u8]) -> bool {
        let root = Document {
            bytes: bytes.to_vec(),
            version: Version::default(),
            name: String::new(),
        };
        let is_sound = root
            .parse()
            .is_ok_and(|node| root.check_root(&node["attributes"]).is_ok());
        is_sound && root.has_our_form()
    }

    #[test]
    fn a_root_with_any_bit_flipped_does_not_pass_as_ours() {
        let attrs = json!({"title": "a run", FORMAT_ATTRIBUTE: 2});
        let root = json!({"zarr_format": 3, "node_type": "group", "attributes": attrs});
        let sound = root_text(root).unwrap().into_bytes();
        assert!(passes_as_untouched(&sound));
        for bit in 0..8 * sound.len() {
            let mut damaged = sound.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            assert!(
                !passes_as_untouched(&damaged),
                "{}",
                String::from_utf8_lossy(&damaged)
            );
        }
    }

    #[test]
    fn a_pointer_names_only_a_folder_beside_its_store() {
        let run_in = |name: &str| pointed_run(json!({POINTER: name}).to_string().as_bytes());
        assert_eq!(
            run_in("run-node_7-1-2-3").as_deref(),
            Some("run-node_7-1-2-3")
        );
        assert_eq!(run_in("../other.zarr"), None);
    }
}
