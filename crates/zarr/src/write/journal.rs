//! The steps that a run has finished, so that another can go on from there.

use std::{
    collections::HashMap,
    fs::File,
    io::{Read, Write},
    sync::atomic::{AtomicBool, Ordering},
};

use fieldpack_model::{Context, Result};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

/// One line of JSON for each step: its name and its outcome. The default keeps nothing.
#[derive(Default)]
pub struct Journal {
    file: Option<(File, String)>,
    earlier: HashMap<String, Value>,
    has_shards: AtomicBool,
}

impl Journal {
    /// Reads the steps in `file`, which must be open for appending. `name` is for errors.
    pub(super) fn open(mut file: File, name: String) -> Result<Self> {
        let mut text = Vec::new();
        file.read_to_end(&mut text).about(&name)?;
        // A run that was killed may have left half a line.
        text.truncate(text.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1));
        file.set_len(text.len() as u64).about(&name)?;
        let steps = serde_json::Deserializer::from_slice(&text).into_iter::<(String, Value)>();
        let earlier: HashMap<_, _> = steps.collect::<Result<_, _>>().or_damaged(&name)?;
        let has_shards = earlier.keys().any(|step| step.starts_with("shard ")).into();
        Ok(Self { file: Some((file, name)), earlier, has_shards })
    }

    /// The outcome of `step` in an earlier run, or else of doing `work` now.
    pub fn once<T: Serialize + DeserializeOwned>(
        &self,
        step: &str,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if let Some(outcome) = self.earlier.get(step) {
            return T::deserialize(outcome).or_damaged("the journal of the interrupted run");
        }
        let outcome = work()?;
        if let Some((file, name)) = &self.file {
            let line = serde_json::to_string(&(step, &outcome)).or_damaged(name)? + "\n";
            { file }.write_all(line.as_bytes()).about(name)?;
            self.has_shards.fetch_or(step.starts_with("shard "), Ordering::Relaxed);
        }
        Ok(outcome)
    }

    /// Whether an earlier run had finished any step.
    pub fn is_resumed(&self) -> bool {
        !self.earlier.is_empty()
    }

    /// Whether there is work in it that is worth resuming.
    pub fn has_shards(&self) -> bool {
        self.has_shards.load(Ordering::Relaxed)
    }
}
