//! The work that a run has finished, so that another can go on from there.

use std::{
    collections::HashMap,
    fs::File,
    io::{Read, Write},
    sync::{Mutex, MutexGuard, PoisonError},
};

use fieldpack_runtime::{Context, Result};
use serde::{Serialize, de::DeserializeOwned};

/// One line for each entry: its name as a JSON string, a tab, and its outcome as JSON. The default
/// is only in memory.
#[derive(Default)]
pub struct Journal {
    file: Option<JournalFile>,
    is_resumed: bool,
    /// The JSON of the outcomes that can be looked up.
    outcomes: Mutex<HashMap<String, String>>,
}

struct JournalFile {
    file: File,
    /// For errors.
    name: String,
}

impl Journal {
    /// Reads the entries in `file`, which must be open for appending. `name` is for errors.
    pub(super) fn open(mut file: File, name: String) -> Result<Self> {
        let mut text = Vec::new();
        file.read_to_end(&mut text).about(&name)?;
        // A run that was killed may have left half a line.
        text.truncate(
            text.iter()
                .rposition(|&byte| byte == b'\n')
                .map_or(0, |end| end + 1),
        );
        file.set_len(text.len() as u64).about(&name)?;
        let journal = Self::default();
        journal
            .adopt(&String::from_utf8_lossy(&text))
            .about(&name)?;
        Ok(Self {
            file: Some(JournalFile { file, name }),
            is_resumed: !text.is_empty(),
            ..journal
        })
    }

    /// The line of one entry.
    pub fn line(name: &str, outcome: &impl Serialize) -> Result<String> {
        let outcome = serde_json::to_string(outcome).or_damaged("the journal cannot be written")?;
        Ok(line(name, &outcome))
    }

    fn outcomes(&self) -> MutexGuard<'_, HashMap<String, String>> {
        self.outcomes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn append(&self, lines: &str) -> Result<()> {
        let Some(JournalFile { file, name }) = &self.file else {
            return Ok(());
        };
        { file }.write_all(lines.as_bytes()).about(name)
    }

    /// Takes entries that another process made.
    pub fn adopt(&self, lines: &str) -> Result<()> {
        for line in lines.lines() {
            let (name, outcome) = line.split_once('\t').unwrap_or_default();
            let name = serde_json::from_str(name).or_damaged(DAMAGED)?;
            self.outcomes().insert(name, outcome.into());
        }
        self.append(lines)
    }

    /// The lines of the entries whose names pass `is_wanted`, for another process.
    pub fn lines(&self, is_wanted: impl Fn(&str) -> bool) -> String {
        let outcomes = self.outcomes();
        let wanted = outcomes.iter().filter(|(name, _)| is_wanted(name));
        wanted.map(|(name, outcome)| line(name, outcome)).collect()
    }

    /// Whether there is an entry of this name.
    pub fn has(&self, name: &str) -> bool {
        self.outcomes().contains_key(name)
    }

    /// The outcome of an entry, if it has one.
    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let outcomes = self.outcomes();
        outcomes
            .get(name)
            .map(|outcome| serde_json::from_str(outcome).or_damaged(DAMAGED))
            .transpose()
    }

    /// Adds an entry.
    pub fn put(&self, name: &str, outcome: &impl Serialize) -> Result<()> {
        self.adopt(&Self::line(name, outcome)?)
    }

    /// Adds an entry that only a later run will look for, and that so takes no memory in this one.
    pub fn put_for_later(&self, name: &str, outcome: &impl Serialize) -> Result<()> {
        self.append(&Self::line(name, outcome)?)
    }

    /// The outcome of an entry if it has one, or else that of doing `work` now.
    pub fn once<T: Serialize + DeserializeOwned>(
        &self,
        name: &str,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if let Some(outcome) = self.get(name)? {
            return Ok(outcome);
        }
        let outcome = work()?;
        self.put(name, &outcome)?;
        Ok(outcome)
    }

    /// Whether an earlier run had made any entry.
    pub fn is_resumed(&self) -> bool {
        self.is_resumed
    }
}

const DAMAGED: &str = "the journal is damaged";

fn line(name: &str, outcome: &str) -> String {
    format!("{}\t{outcome}\n", serde_json::Value::from(name))
}
