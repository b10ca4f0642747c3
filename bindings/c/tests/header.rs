//! The committed header is the one that the source gives. `make header` rewrites it.

use std::{env, fs, path::Path};

#[test]
fn the_header_is_fresh() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(folder.join("cbindgen.toml")).unwrap();
    let bindings = cbindgen::Builder::new()
        .with_config(config)
        .with_src(folder.join("src/lib.rs"))
        .generate()
        .unwrap();
    let (mut generated, path) = (Vec::new(), folder.join("include/fieldpack.h"));
    bindings.write(&mut generated);
    if env::var_os("REWRITE_HEADER").is_some() {
        fs::write(&path, &generated).unwrap();
    }
    assert!(fs::read(path).unwrap() == generated, "the header is stale: run `make header`");
}
