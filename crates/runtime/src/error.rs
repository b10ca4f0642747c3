//! One error type for every crate above this one.
//!
//! A message is built from the inside out. The code that finds a fault states only the cause, as
//! in "the file is empty". Each caller that knows more puts a *subject* in front with
//! [`Context::about`], which gives "bulk.vlsv: variable rho: the file is empty".

use std::{fmt, io, sync::Arc};

/// A result whose error is fieldpack's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What a caller can do about an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The call itself is wrong: a bad option, or options that contradict each other.
    Usage,
    /// A file or store does not exist.
    NotFound,
    /// The output exists, and may not be replaced.
    Exists,
    /// The system refused to read or write.
    Io,
    /// The input is damaged, unfinished or inconsistent.
    Damaged,
    /// The input is sound, but has a feature or a size that fieldpack does not handle.
    Unsupported,
    /// There is no such variable, population or cell.
    UnknownName,
    /// An index or a point is outside the data.
    OutOfRange,
    /// The result does not fit in memory.
    OutOfMemory,
    /// There is no GPU, or it has failed.
    Device,
    /// The caller asked for the work to stop.
    Interrupted,
}

/// A failure, with a message of one line that names the file and the cause.
///
/// ```
/// use fieldpack_runtime::{Context, ErrorKind, Result, ensure};
///
/// fn check(rows: usize) -> Result<()> {
///     ensure!(rows > 0, Damaged, "it has {rows} rows");
///     Ok(())
/// }
///
/// let error = check(0).about("rho").about("bulk.vlsv").unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Damaged);
/// assert_eq!(error.to_string(), "bulk.vlsv: rho: it has 0 rows");
/// ```
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

/// Sources cannot be compared, and are left out.
impl PartialEq for Error {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind && self.message == other.message
    }
}

impl Eq for Error {}

impl Error {
    /// An error of `kind`.
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self {
            kind,
            message: message.to_string(),
            source: None,
        }
    }

    /// Carries a caller's own error, which [`std::error::Error::source`] gives back.
    pub fn wrapping(
        kind: ErrorKind,
        source: impl std::error::Error + Send + Sync + 'static,
    ) -> Self {
        Self {
            kind,
            message: source.to_string(),
            source: Some(Arc::new(source)),
        }
    }

    /// Adds to the message what the user can do about the error.
    pub fn with_advice(self, advice: impl fmt::Display) -> Self {
        Self {
            message: format!("{}: {advice}", self.message),
            ..self
        }
    }

    /// What went wrong, broadly.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Puts `subject` before the message, unless that begins with it or with a path inside it.
    pub fn about(mut self, subject: impl fmt::Display) -> Self {
        let subject = subject.to_string();
        let after_subject = self.message.strip_prefix(&subject);
        let is_named = after_subject.is_some_and(|rest| rest.starts_with([':', '/']));
        if !is_named {
            self.message = format!("{subject}: {}", self.message);
        }
        self
    }
}

impl fmt::Display for Error {
    /// Names from files are part of messages, so control characters are escaped.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for character in self.message.chars() {
            if character.is_control() {
                character.escape_default().fmt(f)?;
            } else {
                character.fmt(f)?;
            }
        }
        Ok(())
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.source.as_deref()?)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        let kind = match error.kind() {
            io::ErrorKind::NotFound => ErrorKind::NotFound,
            _ => ErrorKind::Io,
        };
        Self::new(kind, error)
    }
}

/// Adds to the error of a result.
pub trait Context<T, E> {
    /// See [`Error::about`].
    fn about(self, subject: impl fmt::Display) -> Result<T>
    where
        E: Into<Error>;

    /// Turns any error, such as a parser's, into [`ErrorKind::Damaged`], with `what` before it.
    fn or_damaged(self, what: impl fmt::Display) -> Result<T>;
}

impl<T, E: fmt::Display> Context<T, E> for Result<T, E> {
    fn about(self, subject: impl fmt::Display) -> Result<T>
    where
        E: Into<Error>,
    {
        self.map_err(|error| error.into().about(subject))
    }

    fn or_damaged(self, what: impl fmt::Display) -> Result<T> {
        self.map_err(|cause| Error::new(ErrorKind::Damaged, format_args!("{what}: {cause}")))
    }
}

/// An [`Error`] from the name of its kind and a format string.
#[macro_export]
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::Error::new($crate::ErrorKind::$kind, format_args!($($message)+))
    };
}

/// Returns an [`error!`].
#[macro_export]
macro_rules! bail {
    ($($error:tt)+) => {
        return Err($crate::error!($($error)+))
    };
}

/// Returns an [`error!`] unless a condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            $crate::bail!($($error)+);
        }
    }};
}

/// The error for a `name` that is none of the `known` ones, which suggests the nearest of those.
///
/// `what` says what kind of thing was asked for, such as "variable".
pub fn nearest_name<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
    let candidates = known.into_iter();
    match candidates.min_by_key(|candidate| NameDistance::between(name, candidate)) {
        Some(nearest) => error!(
            UnknownName,
            "there is no {what} {name:?}: did you mean {nearest:?}?"
        ),
        None => error!(UnknownName, "there is no {what} {name:?}, nor any other"),
    }
}

/// How far a known name is from the one that was typed, whatever their case. Fields are compared in
/// their order here.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct NameDistance {
    /// Users often leave out a prefix, as in `rho` for `proton/vg_rho`.
    has_other_ending: bool,
    /// The edits to the whole name or to the part after its last slash, whichever are fewer.
    edits: usize,
    edits_to_whole_name: usize,
}

impl NameDistance {
    fn between(typed: &str, known: &str) -> Self {
        let typed = typed.to_lowercase();
        let known = known.to_lowercase();
        let last_part = known.rsplit('/').next().unwrap_or_default();
        let edits_to_whole_name = strsim::damerau_levenshtein(&typed, &known);
        let edits_to_last_part = strsim::damerau_levenshtein(&typed, last_part);
        Self {
            has_other_ending: !known.ends_with(&typed),
            edits: edits_to_whole_name.min(edits_to_last_part),
            edits_to_whole_name,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subject_is_named_once() {
        let about_run = |message: &str| error!(Io, "{message}").about("run").to_string();
        assert_eq!(about_run("full"), "run: full");
        assert_eq!(about_run("run: full"), "run: full");
        assert_eq!(about_run("run/a.vlsv: full"), "run/a.vlsv: full");
        assert_eq!(about_run("run2: full"), "run: run2: full");
    }

    #[test]
    fn a_message_stays_on_one_line() {
        let error = error!(Damaged, "name\n\u{1b}[2J é");
        assert_eq!(error.to_string(), r"name\n\u{1b}[2J é");
    }

    #[test]
    fn a_wrapped_error_survives_more_context() {
        let error = Error::wrapping(ErrorKind::Interrupted, fmt::Error)
            .about("input")
            .with_advice("try again");
        let source = std::error::Error::source(&error).unwrap();
        assert!(source.is::<fmt::Error>());
        assert_eq!(error.to_string(), format!("input: {source}: try again"));
    }

    #[test]
    fn the_suggestion_forgives_case_swaps_and_a_missing_prefix() {
        let known = ["rhs", "proton/vg_rho", "proton/vg_v", "fg_b"];
        let suggests = |typed: &str, expected: &str| {
            let message = nearest_name("variable", typed, known).to_string();
            message.ends_with(&format!("did you mean {expected:?}?"))
        };
        assert!(suggests("rho", "proton/vg_rho"));
        assert!(suggests("FG_B", "fg_b"));
        assert!(suggests("gv_v", "proton/vg_v"));
        assert_eq!(
            nearest_name("mesh", "grid", []).to_string(),
            r#"there is no mesh "grid", nor any other"#
        );
    }
}
