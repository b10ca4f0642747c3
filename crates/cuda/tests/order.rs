//! The kernels take the order of the coefficients from the codec's own tables.

use std::{env, fs};

use fieldpack_zfp::coefficient_order;

#[test]
fn the_kernels_have_the_codecs_order() {
    let places: Vec<u8> = (1..=3).flat_map(coefficient_order).copied().collect();
    let rows: Vec<String> = places.chunks(21).map(|row| format!("{row:?}")).collect();
    let rows: Vec<&str> = rows
        .iter()
        .map(|row| row.trim_matches(['[', ']']))
        .collect();
    let source = format!(
        "// `make ptx` generates this file from crates/zfp/src/order.rs.

INLINE u32 coefficient_order(u32 rank, u32 place) {{
    constexpr u8 RANKS_IN_TURN[] = {{
        {},
    }};
    return RANKS_IN_TURN[(rank == 1 ? 0 : rank == 2 ? 4 : 20) + place];
}}
",
        rows.join(",\n        ")
    );
    if env::var_os("REWRITE_HEADER").is_some() {
        fs::write("kernels/order.cuh", &source).unwrap();
    }
    assert_eq!(
        fs::read_to_string("kernels/order.cuh").unwrap(),
        source,
        "run `make ptx`"
    );
}
