//! The generated files of every binding are those that the source gives. `make header` rewrites
//! them.

use std::{env, fmt::Write, fs};

use fieldpack::{
    AdviseOptions, OpenOptions, PackOptions, TreeOptions, UnpackOptions, VerifyOptions,
    options::{Declaration, Options, ValueKind},
    texture::ViewFormat,
};

const NOTICE: &str = "`make header` generates this file from crates/texture/src/format.rs.";

fn expect_fresh(path: &str, generated: impl AsRef<[u8]>) {
    if env::var_os("REWRITE_HEADER").is_some() {
        fs::write(path, &generated).unwrap();
    }
    assert!(
        fs::read(path).unwrap() == generated.as_ref(),
        "{path} is stale: run `make header`"
    );
}

fn format_lines(line: impl Fn(String, u32) -> String) -> String {
    ViewFormat::all()
        .map(|format| line(format.name(), format.value()))
        .collect::<Vec<_>>()
        .join("\n")
}

#[test]
fn the_header_is_fresh() {
    let config = cbindgen::Config::from_file("cbindgen.toml").unwrap();
    let bindings = cbindgen::Builder::new()
        .with_config(config)
        .with_src("src/lib.rs")
        .generate();
    let mut generated = Vec::new();
    bindings.unwrap().write(&mut generated);
    expect_fresh("include/fieldpack.h", generated);
}

#[test]
fn the_formats_in_c_are_fresh() {
    let constants = format_lines(|name, value| format!("  fp_{name} = {value:#04x},"));
    let header = format!(
        "/* {NOTICE} */

#ifndef FIELDPACK_FORMATS_H
#define FIELDPACK_FORMATS_H

// CUDA's names, with a prefix so that its own headers can be included too.
typedef enum fp_view_format {{
{constants}
}} fp_view_format;

#endif
"
    );
    expect_fresh("include/fieldpack_formats.h", header);
}

#[test]
fn the_formats_in_java_are_fresh() {
    let constants =
        format_lines(|name, value| format!("  public static final int {name} = {value:#04x};"));
    let cases = format_lines(|name, _| format!("      case {name} -> \"{name}\";"));
    let class = format!(
        "// {NOTICE}

package fieldpack;

/** CUDA's resource view formats, in a class of the same shape as JCuda's. */
public final class cudaResourceViewFormat {{
{constants}

  private cudaResourceViewFormat() {{}}

  /** The name of a constant. */
  public static String stringFor(int format) {{
    return switch (format) {{
{cases}
      default -> \"INVALID cudaResourceViewFormat: \" + format;
    }};
  }}
}}
"
    );
    expect_fresh("../java/fieldpack/cudaResourceViewFormat.java", class);
}

/// The annotation of an option's keyword in Python.
fn python_type<T>(option: &Declaration<T>) -> String {
    let one = match option.kind {
        ValueKind::Flag => return "bool".into(),
        ValueKind::NamedBound => {
            return "Mapping[str, str | Mapping[str, float]] | str | PathLike[str] | None".into();
        }
        ValueKind::Chunks => return "_settings.Chunks | None".into(),
        ValueKind::Number => "float",
        ValueKind::Integer => "int",
        ValueKind::Integers => "Sequence[int]",
        ValueKind::Order => "str | Sequence[int]",
        ValueKind::Region => "_settings.Region",
        ValueKind::Text => "str",
        ValueKind::Path => "str | PathLike[str]",
    };
    if option.repeats {
        format!("{one} | Iterable[{one}]")
    } else {
        format!("{one} | None")
    }
}

/// The name of the function in `_settings.py` that turns a keyword's value into text.
fn python_converter<T>(option: &Declaration<T>) -> &'static str {
    match option.kind {
        ValueKind::Flag if option.is_negation() => "negated_flag",
        ValueKind::Flag => "flag",
        ValueKind::Number => "number",
        ValueKind::Integer => "integer",
        ValueKind::Integers | ValueKind::Order => "integers",
        ValueKind::Chunks => "chunks",
        ValueKind::Region => "region",
        ValueKind::Text => "text",
        ValueKind::Path => "path",
        ValueKind::NamedBound => "named_bound",
    }
}

/// A `TypedDict` called `class` for type checkers, and a list called `table` for `_settings.py`.
fn python_keywords<T: Options>(class: &str, table: &str) -> String {
    let mut types = format!("class {class}(TypedDict, total=False):\n");
    let mut entries = format!("{table} = [\n");
    for option in T::DECLARED {
        let keyword = option.keyword();
        if !option.is_hidden() {
            writeln!(types, "    {keyword}: {}", python_type(option)).unwrap();
        }
        let name = option.name;
        let converter = python_converter(option);
        let repeats = if option.repeats { "True" } else { "False" };
        let help = option.full_help();
        let arguments = format!("{keyword:?}, {name:?}, _settings.{converter}");
        writeln!(
            entries,
            "    Keyword({arguments}, repeats={repeats}, help={help:?}),"
        )
        .unwrap();
    }
    format!("{types}\n\n{entries}]\n")
}

#[test]
fn the_keywords_in_python_are_fresh() {
    let pack = python_keywords::<PackOptions>("PackOptions", "PACK");
    let verify = python_keywords::<VerifyOptions>("VerifyOptions", "VERIFY");
    let unpack = python_keywords::<UnpackOptions>("UnpackOptions", "UNPACK");
    let advise = python_keywords::<AdviseOptions>("AdviseOptions", "ADVISE");
    let tree = python_keywords::<TreeOptions>("TreeOptions", "TREE");
    let open = python_keywords::<OpenOptions>("OpenOptions", "OPEN");
    let module = format!(
        r#""""`make header` generates this file from crates/fieldpack/src/options."""

# fmt: off
# ruff: noqa: E501

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import TypedDict

from . import _settings
from ._settings import Keyword


{pack}

{verify}

{unpack}

{advise}

{tree}

{open}"#
    );
    expect_fresh("../python/fieldpack/_keywords.py", module);
}
