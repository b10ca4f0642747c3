//! The committed headers and constants are those that the source gives. `make header` rewrites them.

use std::{env, fs};

use fieldpack::texture::ViewFormat;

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

fn for_each_format(line: impl Fn(String, u32) -> String) -> String {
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
    let constants = for_each_format(|name, value| format!("  fp_{name} = {value:#04x},"));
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
        for_each_format(|name, value| format!("  public static final int {name} = {value:#04x};"));
    let cases = for_each_format(|name, _| format!("      case {name} -> \"{name}\";"));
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
