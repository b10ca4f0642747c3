//! The steps that a run has finished, so that another can go on from there.

use std::{
    collections::HashMap,
    fs::File,
    io::{Read, Write},
    sync::{Mutex, MutexGuard, PoisonError},
};

use fieldpack_model::{Context, Result};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

/// One line of JSON for each step: its name and its outcome. The default is only in memory.
#[derive(Default)]
pub struct Journal {
    file: Option<(File, String)>,
    resumed: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    outcomes: HashMap<String, Value>,
    /// The lines that this run has added, and not yet handed over.
    fresh: String,
}

impl Journal {
    /// Reads the steps in `file`, which must be open for appending. `name` is for errors.
    pub(super) fn open(mut file: File, name: String) -> Result<Self> {
        let mut text = Vec::new();
        file.read_to_end(&mut text).about(&name)?;
        // A run that was killed may have left half a line.
        text.truncate(text.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1));
        file.set_len(text.len() as u64).about(&name)?;
        let journal = Self::default();
        journal.adopt(&text).about(&name)?;
        Ok(Self { file: Some((file, name)), resumed: !text.is_empty(), ..journal })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes steps as done that another process did.
    pub fn adopt(&self, lines: &[u8]) -> Result<()> {
        let steps = serde_json::Deserializer::from_slice(lines).into_iter::<(String, Value)>();
        self.state()
            .outcomes
            .extend(steps.collect::<Result<Vec<_>, _>>().or_damaged("the journal is damaged")?);
        self.file.iter().try_for_each(|(file, name)| { file }.write_all(lines).about(name))
    }

    /// The lines of all steps so far, or only of those that were done here since the last call.
    pub fn lines(&self, all: bool) -> String {
        let mut state = self.state();
        let fresh = std::mem::take(&mut state.fresh);
        if all {
            state
                .outcomes
                .iter()
                .flat_map(|step| [serde_json::json!(step).to_string(), "\n".into()])
                .collect()
        } else {
            fresh
        }
    }

    /// The outcome of `step` if it has been done, or else of doing `work` now.
    pub fn once<T: Serialize + DeserializeOwned>(
        &self,
        step: &str,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if let Some(outcome) = self.state().outcomes.get(step) {
            return T::deserialize(outcome).or_damaged("the journal is damaged");
        }
        let outcome = work()?;
        let line = serde_json::json!((step, &outcome)).to_string() + "\n";
        self.adopt(line.as_bytes())?;
        self.state().fresh.extend(self.file.is_none().then_some(line));
        Ok(outcome)
    }

    /// Whether an earlier run had finished any step.
    pub fn is_resumed(&self) -> bool {
        self.resumed
    }

    /// Whether there is work in it that is worth resuming.
    pub fn has_shards(&self) -> bool {
        self.state().outcomes.keys().any(|step| step.starts_with("shard "))
    }
}
