//! The work that a run has finished, so that another can go on from there.

use std::{
    collections::HashMap,
    fs::File,
    io::{Read, Write},
    path::Path,
    sync::{Mutex, MutexGuard, PoisonError},
};

use fieldpack_runtime::{Context, Result};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

const DAMAGED: &str = "the journal is damaged";

/// Named outcomes of work. The default journal is only in memory.
///
/// Its text has a line for each entry: the name as a JSON string, a tab, and the outcome as JSON.
///
/// ```
/// let journal = fieldpack_zarr::Journal::default();
/// assert_eq!(journal.once("survey", || Ok(7)), Ok(7));
/// assert_eq!(journal.once("survey", || Ok(8)), Ok(7));
/// ```
#[derive(Default)]
pub struct Journal {
    file: Option<JournalFile>,
    is_resumed: bool,
    /// The JSON of the outcomes that can be looked up, by their names.
    outcomes: Mutex<HashMap<String, String>>,
}

struct JournalFile {
    /// It is open for appending.
    file: File,
    /// What errors call it.
    name: String,
}

impl Journal {
    /// Reads the entries in the file at `path`, which is made if need be.
    pub(super) fn open(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let mut file = File::options()
            .read(true)
            .append(true)
            .create(true)
            .open(path)
            .about(&name)?;
        let mut text = Vec::new();
        file.read_to_end(&mut text).about(&name)?;
        // A run that was killed may have left half a line.
        let last_newline = text.iter().rposition(|&byte| byte == b'\n');
        text.truncate(last_newline.map_or(0, |offset| offset + 1));
        file.set_len(text.len() as u64).about(&name)?;

        let mut journal = Self {
            is_resumed: !text.is_empty(),
            ..Self::default()
        };
        journal
            .remember(&String::from_utf8_lossy(&text))
            .about(&name)?;
        journal.file = Some(JournalFile { file, name });
        Ok(journal)
    }

    /// Whether an earlier run had made any entry.
    pub fn is_resumed(&self) -> bool {
        self.is_resumed
    }

    /// Whether there is an entry of this name.
    pub fn has(&self, name: &str) -> bool {
        self.outcomes().contains_key(name)
    }

    /// The outcome of the entry of this name, if there is one.
    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        match self.outcomes().get(name) {
            Some(outcome) => Ok(Some(serde_json::from_str(outcome).or_damaged(DAMAGED)?)),
            None => Ok(None),
        }
    }

    /// Adds an entry, which replaces any of that name.
    pub fn put(&self, name: &str, outcome: &impl Serialize) -> Result<()> {
        self.adopt(&Self::line(name, outcome)?)
    }

    /// Adds an entry that only a later run will look for, and that so takes no memory in this one.
    pub fn put_for_later(&self, name: &str, outcome: &impl Serialize) -> Result<()> {
        self.append_to_file(&Self::line(name, outcome)?)
    }

    /// The outcome of the entry of this name. If there is none, `work` is done now to make it.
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

    /// The text of one entry, for another process to [adopt](Self::adopt).
    pub fn line(name: &str, outcome: &impl Serialize) -> Result<String> {
        let outcome = serde_json::to_string(outcome).or_damaged("the journal cannot be written")?;
        Ok(format_line(name, &outcome))
    }

    /// The text of the entries whose names pass `is_wanted`, for another process to adopt.
    pub fn lines(&self, is_wanted: impl Fn(&str) -> bool) -> String {
        let outcomes = self.outcomes();
        let wanted = outcomes.iter().filter(|(name, _)| is_wanted(name));
        wanted
            .map(|(name, outcome)| format_line(name, outcome))
            .collect()
    }

    /// Adds entries that another process made.
    pub fn adopt(&self, lines: &str) -> Result<()> {
        self.remember(lines)?;
        self.append_to_file(lines)
    }

    fn outcomes(&self) -> MutexGuard<'_, HashMap<String, String>> {
        self.outcomes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn remember(&self, lines: &str) -> Result<()> {
        for line in lines.lines() {
            let (name, outcome) = line.split_once('\t').unwrap_or_default();
            let name = serde_json::from_str(name).or_damaged(DAMAGED)?;
            self.outcomes().insert(name, outcome.into());
        }
        Ok(())
    }

    fn append_to_file(&self, lines: &str) -> Result<()> {
        let Some(JournalFile { file, name }) = &self.file else {
            return Ok(());
        };
        let mut writer: &File = file;
        writer.write_all(lines.as_bytes()).about(name)
    }
}

/// JSON escapes any tab or newline in the name.
fn format_line(name: &str, outcome: &str) -> String {
    format!("{}\t{outcome}\n", Value::from(name))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    const NAMES: [&str; 3] = ["plain", "with\ta tab and\na newline", "\"größe\""];

    #[test]
    fn a_journal_that_is_cut_anywhere_keeps_its_whole_entries_and_can_go_on() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal");
        let journal = Journal::open(&path).unwrap();
        let mut entry_ends = Vec::new();
        for name in NAMES {
            journal.put(name, &name.len()).unwrap();
            entry_ends.push(fs::read(&path).unwrap().len());
        }
        let text = fs::read(&path).unwrap();

        for cut in 0..=text.len() {
            fs::write(&path, &text[..cut]).unwrap();
            let resumed = Journal::open(&path).unwrap();
            assert_eq!(resumed.is_resumed(), cut >= entry_ends[0]);
            resumed.put("later", &0).unwrap();

            let reopened = Journal::open(&path).unwrap();
            assert!(reopened.has("later"));
            for (name, &end) in NAMES.iter().zip(&entry_ends) {
                assert_eq!(reopened.get(name), Ok((end <= cut).then_some(name.len())));
            }
        }
    }

    #[test]
    fn an_entry_for_later_is_found_only_by_a_later_run() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let journal = Journal::open(file.path()).unwrap();
        journal.put_for_later("section", &[1, 2]).unwrap();
        assert!(!journal.has("section"));
        assert_eq!(
            Journal::open(file.path()).unwrap().get("section"),
            Ok(Some([1, 2]))
        );
    }

    #[test]
    fn chosen_entries_pass_to_another_journal() {
        let first = Journal::default();
        for name in NAMES {
            first.put(name, &name).unwrap();
        }
        let second = Journal::default();
        second.adopt(&first.lines(|name| name != "plain")).unwrap();
        assert_eq!(NAMES.map(|name| second.has(name)), [false, true, true]);
    }

    #[test]
    fn a_line_or_an_outcome_of_another_form_is_damage() {
        let journal = Journal::default();
        assert!(journal.adopt("no tab\n").is_err());
        journal.put("number", &1).unwrap();
        assert!(journal.get::<String>("number").is_err());
    }
}
