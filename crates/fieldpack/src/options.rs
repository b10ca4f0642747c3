//! Options by name, declared once for the command, Python, C, Fortran and Java.
//!
//! Each options struct has a table of [`Declaration`]s in a file of its own, below this one. The
//! command makes its arguments and their help from the table, and Python its keywords. Every
//! interface then hands over *settings*, such as `rel-value=1e-3` or `overwrite`, and
//! [`Options::from_settings`] turns those into the struct.
//!
//! To add an option, add a field to the struct and an entry to its table. `make header` then
//! rewrites the types of Python's keywords.

mod advise;
mod open;
mod pack;
mod tree;
mod unpack;
mod verify;

use std::{num::NonZero, str::FromStr};

pub use fieldpack_formats::raw::Raw;
pub use fieldpack_plasma::TensorOrder;
use fieldpack_runtime::{Result, bail, ensure, error, nearest_name};
pub use fieldpack_zarr::SubByte;

pub use crate::pack::ChunkRule;

/// A struct of options that can be set by name.
///
/// ```
/// use fieldpack::{Bound, PackOptions, options::Options};
///
/// let options = PackOptions::from_settings(["rel-value=1e-3", "skip=fg_e", "overwrite"])?;
/// assert_eq!(options.bound, Bound::RelValue(1e-3));
/// assert!(options.overwrite);
/// # Ok::<(), fieldpack::Error>(())
/// ```
pub trait Options: Default + 'static {
    /// Every option, in the order of the command's help.
    const DECLARED: &[Declaration<Self>];

    /// The default options, changed by each of `settings`.
    ///
    /// A setting is `NAME=VALUE`, or the bare name of a flag. The names are those of the command,
    /// with or without their two dashes, and `_` may stand for `-`. Only the order of
    /// an option's own repeats matters.
    fn from_settings(settings: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let texts: Vec<_> = settings.into_iter().collect();
        let settings: Vec<Setting> = texts
            .iter()
            .map(|text| Setting::split(text.as_ref()))
            .collect();
        let mut given = Vec::new();
        for setting in &settings {
            let declaration = find::<Self>(&setting.name)?;
            declaration.check_against(&given)?;
            given.push(declaration);
        }
        for declaration in &given {
            declaration.check_required(&given)?;
        }

        // In the table's order, so that an option can build on one that is declared before it.
        let mut options = Self::default();
        for declaration in Self::DECLARED {
            for setting in settings
                .iter()
                .filter(|setting| setting.name == declaration.name)
            {
                declaration.apply(setting.value, &mut options)?;
            }
        }
        Ok(options)
    }
}

/// One option of the struct `T`.
#[non_exhaustive]
pub struct Declaration<T> {
    /// Its name on the command line, without the dashes.
    pub name: &'static str,
    /// What its value is.
    pub kind: ValueKind,
    /// What stands for its value in the help, such as `N`.
    pub placeholder: &'static str,
    /// What it does, in a phrase without a full stop. An option without help is hidden.
    pub help: &'static str,
    /// The heading that it is listed under.
    pub heading: Option<&'static str>,
    /// Whether it may be given more than once.
    pub repeats: bool,
    /// Of the options that share this name, only one may be given.
    pub exclusive_group: Option<&'static str>,
    /// Another option that must be given with it.
    pub requires: Option<&'static str>,
    python_keyword: Option<&'static str>,
    /// Lists what stands in the help in place of `{names}`.
    names: fn() -> Vec<&'static str>,
    set: Setter<T>,
}

/// Parses an option's value into the struct.
type Setter<T> = fn(&mut T, Value) -> Result<()>;

/// What an option's value is, so that a language can take it in its own types.
#[derive(Clone, Copy, Debug)]
pub enum ValueKind {
    /// It has no value.
    Flag,
    /// A real number.
    Number,
    /// A whole number.
    Integer,
    /// Whole numbers, with commas between.
    Integers,
    /// Any text.
    Text,
    /// The path of a file.
    Path,
    /// `C`, `F`, or axes with commas between.
    Order,
    /// A [`ChunkRule`].
    Chunks,
    /// Slices, with or without the names of their dimensions.
    Region,
    /// A variable's name, `=` and a bound.
    NamedBound,
}

impl<T> Declaration<T> {
    const fn new(
        name: &'static str,
        kind: ValueKind,
        placeholder: &'static str,
        set: Setter<T>,
    ) -> Self {
        Self {
            name,
            kind,
            placeholder,
            help: "",
            heading: None,
            repeats: false,
            exclusive_group: None,
            requires: None,
            python_keyword: None,
            names: Vec::new,
            set,
        }
    }

    const fn flag(name: &'static str, set: Setter<T>) -> Self {
        Self::new(name, ValueKind::Flag, "", set)
    }

    const fn help(mut self, help: &'static str) -> Self {
        self.help = help;
        self
    }

    const fn naming(mut self, names: fn() -> Vec<&'static str>) -> Self {
        self.names = names;
        self
    }

    const fn under(mut self, heading: &'static str) -> Self {
        self.heading = Some(heading);
        self
    }

    const fn repeating(mut self) -> Self {
        self.repeats = true;
        self
    }

    const fn one_of(mut self, exclusive_group: &'static str) -> Self {
        self.exclusive_group = Some(exclusive_group);
        self
    }

    const fn requiring(mut self, other: &'static str) -> Self {
        self.requires = Some(other);
        self
    }

    const fn in_python(mut self, keyword: &'static str) -> Self {
        self.python_keyword = Some(keyword);
        self
    }

    /// Whether it is left out of the help.
    pub fn is_hidden(&self) -> bool {
        self.help.is_empty()
    }

    /// Its help, with any list of names filled in.
    pub fn full_help(&self) -> String {
        self.help.replace("{names}", &either(&(self.names)()))
    }

    /// Whether it is a flag that turns something off. Python has `shards=False` for `no-shards`.
    pub fn is_negation(&self) -> bool {
        self.name.starts_with("no-")
    }

    /// Its name in Python.
    pub fn keyword(&self) -> String {
        match self.python_keyword {
            Some(keyword) => keyword.to_owned(),
            None => self.name.trim_start_matches("no-").replace('-', "_"),
        }
    }

    /// Refuses it if it repeats or contradicts an option that came earlier.
    fn check_against(&self, earlier_options: &[&Self]) -> Result<()> {
        let name = self.name;
        for earlier in earlier_options {
            if earlier.name == name {
                ensure!(self.repeats, Usage, "--{name} can be given only once");
            } else if let Some(group) = self.exclusive_group
                && earlier.exclusive_group == Some(group)
            {
                let other = earlier.name;
                bail!(
                    Usage,
                    "--{other} cannot be used with --{name}: give one {group}"
                );
            }
        }
        Ok(())
    }

    fn check_required(&self, given: &[&Self]) -> Result<()> {
        let Some(required) = self.requires else {
            return Ok(());
        };
        let is_given = given.iter().any(|other| other.name == required);
        ensure!(is_given, Usage, "--{} needs --{required}", self.name);
        Ok(())
    }

    fn apply(&self, text: Option<&str>, options: &mut T) -> Result<()> {
        let name = self.name;
        let text = match (self.kind, text) {
            (ValueKind::Flag, None) => "",
            (ValueKind::Flag, Some(_)) => bail!(Usage, "--{name} takes no value"),
            (_, None) => bail!(Usage, "--{name} needs a value: write {name}=VALUE"),
            (_, Some(text)) => text,
        };
        (self.set)(options, Value { name, text })
    }
}

/// One setting, taken apart.
struct Setting<'a> {
    name: String,
    value: Option<&'a str>,
}

impl<'a> Setting<'a> {
    fn split(setting: &'a str) -> Self {
        let (name, value) = match setting.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (setting, None),
        };
        let name = name.trim().trim_start_matches("--").replace('_', "-");
        Self { name, value }
    }
}

/// Whether a setting is of one of the options of `T`.
pub(crate) fn declares<T: Options>(setting: &str) -> bool {
    let name = Setting::split(setting).name;
    T::DECLARED.iter().any(|option| option.name == name)
}

fn find<T: Options>(name: &str) -> Result<&'static Declaration<T>> {
    if let Some(declaration) = T::DECLARED.iter().find(|option| option.name == name) {
        return Ok(declaration);
    }
    let listed = T::DECLARED.iter().filter(|option| !option.is_hidden());
    let suggestion = nearest_name("option", name, listed.map(|option| option.name));
    bail!(Usage, "{suggestion}")
}

/// The text that was given for the option `name`.
#[derive(Clone, Copy)]
struct Value<'a> {
    name: &'static str,
    text: &'a str,
}

impl Value<'_> {
    /// For our own types, whose errors say what they take.
    fn parse<T: FromStr<Err = crate::Error>>(self) -> Result<T> {
        self.text.parse()
    }

    fn number(self) -> Result<f64> {
        self.parse_as("a number")
    }

    fn integer<T: FromStr>(self) -> Result<T> {
        self.parse_as("a whole number")
    }

    fn thread_count(self) -> Result<NonZero<usize>> {
        self.parse_as("a whole number above 0")
    }

    fn integers(self) -> Result<Vec<usize>> {
        // The shape of a scalar has no lengths.
        let parts = self.text.split_terminator(',');
        let integers: Result<_, _> = parts.map(|part| part.trim().parse()).collect();
        integers.map_err(|_| self.refusal("whole numbers with commas between"))
    }

    fn parse_as<T: FromStr>(self, expected: &str) -> Result<T> {
        self.text.trim().parse().map_err(|_| self.refusal(expected))
    }

    fn refusal(self, expected: &str) -> crate::Error {
        let Self { name, text } = self;
        error!(Usage, "--{name} takes {expected}, not {text:?}")
    }
}

/// `a, b or c`.
fn either(names: &[&str]) -> String {
    match names {
        [] => String::new(),
        [only] => (*only).to_owned(),
        [others @ .., last] => format!("{} or {last}", others.join(", ")),
    }
}

#[cfg(test)]
mod tests;
