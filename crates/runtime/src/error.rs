//! One error type for every crate above this one.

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
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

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

    /// Adds what can be done about it.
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

    /// Names what the error is about, unless it already begins with that.
    pub fn about(self, subject: impl fmt::Display) -> Self {
        let subject = subject.to_string();
        let named = self
            .message
            .strip_prefix(&subject)
            .is_some_and(|rest| rest.starts_with([':', '/']));
        if named {
            self
        } else {
            Self {
                message: format!("{subject}: {}", self.message),
                ..self
            }
        }
    }
}

impl fmt::Display for Error {
    /// Names from files are part of messages, so control characters are escaped.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.message.chars().try_for_each(|c| {
            if c.is_control() {
                c.escape_default().fmt(f)
            } else {
                c.fmt(f)
            }
        })
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.source.as_deref()?)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        let kind = if error.kind() == io::ErrorKind::NotFound {
            ErrorKind::NotFound
        } else {
            ErrorKind::Io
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
    /// Blames the input for any error.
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

/// The error for a `name` that is none of the `known` ones, with the nearest of those.
pub fn nearest_name<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
    let wanted = name.to_lowercase();
    let distance = |candidate: &&str| {
        let candidate = candidate.to_lowercase();
        let last_part = candidate.rsplit('/').next().unwrap_or_default();
        let whole = strsim::damerau_levenshtein(&wanted, &candidate);
        (
            !candidate.ends_with(&wanted),
            whole.min(strsim::damerau_levenshtein(&wanted, last_part)),
            whole,
        )
    };
    match known.into_iter().min_by_key(distance) {
        Some(nearest) => {
            error!(
                UnknownName,
                "there is no {what} {name:?}: did you mean {nearest:?}?"
            )
        }
        None => error!(UnknownName, "there is no {what} {name:?}, nor any other"),
    }
}
