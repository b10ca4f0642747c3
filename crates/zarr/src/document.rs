//! Files of metadata, and whether they are as we wrote them.
//!
//! Zarr's JSON has no checksum, and other programs may rightly edit it. But they all lay it out in
//! their own way, whereas ours is one line without spaces. A file in that form that is not what we
//! wrote is therefore damaged, and a file in any other form has been rewritten on purpose.

use fieldpack_dataset::Attributes;
use fieldpack_runtime::{Context, Result, ensure};
use serde_json::Value;
use twox_hash::XxHash3_128;

use crate::{ByteRange, Storage, Version, json};

const LARGEST: u64 = 256 << 20;
/// How each of our files begins.
const OUR_START: &str = r#"{"zarr_format":3,""#;
/// How the root's begins. The checksum is of all that follows its digits.
const ROOT_START: &str =
    r#"{"zarr_format":3,"node_type":"group","attributes":{"fieldpack_checksum":""#;
pub(crate) const CHECKSUM: &str = "fieldpack_checksum";
const DIGITS: usize = 32;
/// In a root that stands in while a store is moved into place, the run that has staged the store.
pub(crate) const POINTER: &str = "fieldpack_moving_from";

/// A file of JSON.
pub(crate) struct Document {
    bytes: Vec<u8>,
    pub version: Version,
    /// For errors.
    name: String,
}

impl Document {
    pub(crate) fn read(storage: &dyn Storage, key: &str) -> Result<Option<Self>> {
        let mut bytes = Vec::new();
        let version = storage.read(key, &ByteRange::All(LARGEST), &mut bytes)?;
        Ok(version.map(|version| Self {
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

    /// Whether it is laid out as we write it.
    pub(crate) fn has_our_form(&self) -> bool {
        let line = self.bytes.strip_suffix(b"\n");
        line.is_some_and(|line| line.starts_with(OUR_START.as_bytes()) && !line.contains(&b'\n'))
    }

    /// Whether it is what we would write for `node`.
    pub(crate) fn is_text_of(&self, node: &Value) -> bool {
        self.bytes == node_text(node).as_bytes()
    }

    /// Refuses a root in our form that does not match its checksum. Format 1 has none.
    pub(crate) fn check_root(&self, attrs: &Value) -> Result<()> {
        let is_later = attrs["fieldpack_format"]
            .as_u64()
            .is_some_and(|format| format > 1);
        if !self.has_our_form() || !(is_later || attrs.get(CHECKSUM).is_some()) {
            return Ok(());
        }
        let parts = self
            .bytes
            .strip_prefix(ROOT_START.as_bytes())
            .and_then(|rest| rest.split_at_checked(DIGITS));
        let matches = parts.is_some_and(|(digits, rest)| digits == checksum(rest).as_bytes());
        ensure!(
            matches,
            Damaged,
            "{}: it is damaged: the checksum does not match",
            self.name
        );
        Ok(())
    }
}

/// The name of a run, if these bytes of a root only point to the store that it has staged.
pub(crate) fn pointed_run(bytes: &[u8]) -> Option<String> {
    const LONGEST: usize = 1024;
    let root = json::parse(Some(bytes).filter(|bytes| bytes.len() <= LONGEST)?).ok()?;
    let name = root[POINTER].as_str()?;
    let is_plain = name
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    is_plain.then(|| name.to_owned())
}

fn checksum(bytes: &[u8]) -> String {
    format!("{:0DIGITS$x}", XxHash3_128::oneshot(bytes))
}

/// The file of a node below the root.
pub(crate) fn node_text(node: &Value) -> String {
    format!("{node}\n")
}

/// The file of the root, with its checksum.
pub(crate) fn root_text(mut root: Value) -> Result<String> {
    let mut attrs = Attributes::from_iter([(CHECKSUM.to_owned(), "0".repeat(DIGITS).into())]);
    attrs.extend(
        root["attributes"]
            .as_object_mut()
            .map(std::mem::take)
            .unwrap_or_default(),
    );
    root["attributes"] = attrs.into();
    let mut text = node_text(&root);
    let size = text.len() as u64;
    ensure!(
        size <= LARGEST,
        Unsupported,
        "its {size} bytes of metadata are above the limit of {LARGEST}"
    );
    let digits = ROOT_START.len()..ROOT_START.len() + DIGITS;
    let checksum = checksum(&text.as_bytes()[digits.end..]);
    text.replace_range(digits, &checksum);
    Ok(text)
}
