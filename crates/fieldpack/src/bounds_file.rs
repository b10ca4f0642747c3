//! The TOML file of bounds that `pack --bounds` reads and `advise --save` writes.
//!
//! Each key is a name or a pattern. Its value is a bound, as text or as a table:
//!
//! ```toml
//! fg_b = "abs:1e-13"
//! "pr*" = { rel-value = 1e-2, floor = 1e-9 }
//! ```

use std::path::Path;

use fieldpack_bound::Bound;
use fieldpack_runtime::{Context, Error, InputFile, Result, bail, ensure, error};
use toml::{Table, Value};

/// A larger file is surely another kind, such as an input that was given by mistake.
const MAX_BYTES: u64 = 16 << 20;

/// The names and bounds in the file at `path`, in their order. They are for
/// [`PackOptions::file_bounds`](crate::PackOptions::file_bounds).
pub fn read(path: impl AsRef<Path>) -> Result<Vec<(String, Bound)>> {
    let file = InputFile::open(path.as_ref())?;
    ensure!(
        file.size() <= MAX_BYTES,
        Usage,
        "{file}: it is too large for a file of bounds"
    );
    parse(&file.read_vec(0, file.size())?).about(&file)
}

/// The text of a file that has these bounds.
pub(crate) fn to_text(bounds: &[(String, Bound)]) -> String {
    let entries = bounds
        .iter()
        .map(|(name, bound)| (name.clone(), Value::String(bound.to_string())));
    entries.collect::<Table>().to_string()
}

fn parse(bytes: &[u8]) -> Result<Vec<(String, Bound)>> {
    // This follows a byte order mark, so that UTF-16 is read too.
    let (text, _encoding, _had_errors) = encoding_rs::UTF_8.decode(bytes);
    // A failed copy leaves that, and the variables would then get the bound for all others.
    ensure!(!text.trim().is_empty(), Usage, "it is empty");
    let table: Table = text.parse().map_err(|cause| syntax_error(&text, &cause))?;
    let mut bounds = Vec::new();
    for (name, value) in table {
        let bound = bound_of(&value).about(&name)?;
        bounds.push((name, bound));
    }
    Ok(bounds)
}

/// The parser's own message has several lines.
fn syntax_error(text: &str, cause: &toml::de::Error) -> Error {
    let offset = cause.span().map_or(0, |span| span.start);
    let line = 1 + text
        .bytes()
        .take(offset)
        .filter(|&byte| byte == b'\n')
        .count();
    // Text from a web page or a word processor has spaces and quotes that only look like TOML's.
    let culprit = text.get(offset..).and_then(|rest| rest.lines().next());
    if let Some(lookalike) =
        culprit.and_then(|rest| rest.chars().find(|&letter| is_lookalike(letter)))
    {
        return error!(
            Usage,
            "line {line} has the character U+{:04X}, where TOML takes only plain spaces and quotes",
            u32::from(lookalike)
        );
    }
    error!(
        Usage,
        "line {line} is not TOML ({}): write each line as \"NAME\" = \"abs:1e-3\", with both pairs \
         of quotes",
        cause.message()
    )
}

fn is_lookalike(letter: char) -> bool {
    (letter.is_whitespace() && !letter.is_ascii()) || "‘’“”".contains(letter)
}

fn bound_of(value: &Value) -> Result<Bound> {
    match value {
        Value::String(text) => text.parse(),
        Value::Table(amounts) => {
            let mut terms = Vec::new();
            for (kind, amount) in amounts {
                ensure!(
                    amount.is_float() || amount.is_integer(),
                    Usage,
                    "a table takes kinds and numbers, as in abs = 1e-3, and not {kind} = {amount}: \
                     names go before any table, in quotes if they have a dot"
                );
                terms.push(format!("{kind}:{amount}"));
            }
            terms.join(",").parse()
        }
        _ => bail!(
            Usage,
            "{value} is no bound: give a kind and an amount, as in \"abs:1e-3\""
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_and_tables_are_read_in_their_order() {
        let text = "z = 'abs:1'\n'p*' = { floor = 2, rel_value = 0.5 }\n[a]\nprecision = 9\n";
        let expected = [
            ("z".into(), Bound::Abs(1.0)),
            ("p*".into(), Bound::RelValue(0.5).with_floor(2.0).unwrap()),
            ("a".into(), Bound::Precision(9)),
        ];
        assert_eq!(parse(text.as_bytes()).unwrap(), expected);
    }

    #[test]
    fn any_name_comes_back() {
        let names = ["z", "", "a.b/c", "say \"ρ\"\n# \\"];
        let bounds = names.map(|name| (name.to_owned(), Bound::Abs(0.1)));
        assert_eq!(parse(to_text(&bounds).as_bytes()).unwrap(), bounds);
    }

    #[test]
    fn a_mistake_gets_one_line_that_says_where_it_is() {
        let cases = [
            ("a = 'abs:1'\npr* = 'abs:1'", "line 2 is not TOML"),
            (
                "a = 'abs:1'\n\na = 'abs:2'",
                "line 3 is not TOML (duplicate key",
            ),
            ("a\u{a0}= 'abs:1'", "line 1 has the character U+00A0"),
            (
                "a = 'abs:1'\nb = “abs:1”",
                "line 2 has the character U+201C",
            ),
            ("a = 'abs:1'\rb = 'abs:1'", "line 1 is not TOML (carriage"),
            ("\n", "it is empty"),
            ("a = 1e-3", "a: 0.001 is no bound"),
            ("a.b = 'abs:1'", "a: a table takes kinds and numbers"),
            ("a = { abs = 1, rate = 8 }", "a: give one bound"),
            ("a = {}", "a: unknown bound"),
            ("a = 'abs:0,5'", "a: give one bound"),
        ];
        for (text, start) in cases {
            let message = parse(text.as_bytes()).unwrap_err().to_string();
            assert!(
                message.starts_with(start) && !message.contains('\n'),
                "{message}"
            );
        }
    }
}
