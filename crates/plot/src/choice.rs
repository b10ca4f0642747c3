//! Parsing of the options that have a fixed list of names.

use fieldpack::{Result, support::bail};

/// The one of `options` that is called `name`. The error lists them all.
pub(crate) fn choose<T: Copy>(
    name: &str,
    options: &[T],
    name_of: fn(T) -> &'static str,
) -> Result<T> {
    let names: Vec<&str> = options.iter().copied().map(name_of).collect();
    match names.iter().position(|&known| known == name) {
        Some(index) => Ok(options[index]),
        None => bail!(Usage, "{name:?} is none of {}", names.join(", ")),
    }
}
