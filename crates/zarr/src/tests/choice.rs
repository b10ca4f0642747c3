//! Which codec an array gets.

use fieldpack_array::{Array, DataType};
use fieldpack_bound::Bound;

use super::fixture::{Recipe, array_of, wave};
use crate::Codec;

fn chosen(codec: Codec, bound: Bound, array: &Array) -> &'static str {
    Recipe::new(codec, bound, &[32, 32])
        .write(array)
        .unwrap()
        .codec_name
}

#[test]
fn auto_takes_zfp_for_ordinary_floats_under_an_absolute_bound() {
    let floats = array_of(DataType::F32, &[64, 64], wave);
    assert_eq!(chosen(Codec::Auto, Bound::Abs(0.01), &floats), "zfpy");
    assert_eq!(chosen(Codec::Auto, Bound::Rate(8.0), &floats), "zfpy");
}

#[test]
fn auto_takes_blosc_where_nan_makes_zfp_large() {
    let value = |position| {
        if position % 3 == 0 {
            f64::NAN
        } else {
            wave(position)
        }
    };
    let masked = array_of(DataType::F32, &[64, 64], value);
    assert_eq!(chosen(Codec::Auto, Bound::Abs(0.01), &masked), "blosc");
}

#[test]
fn smallest_is_no_larger_than_the_codecs_that_it_tries() {
    let array = array_of(DataType::F32, &[32, 32], wave);
    let size = |codec| {
        let recipe = Recipe::new(codec, Bound::Abs(0.01), &[32, 32]);
        recipe.write(&array).unwrap().written.bytes
    };
    for codec in [Codec::Zfpy, Codec::Blosc, Codec::Pcodec] {
        assert!(size(Codec::Smallest) <= size(codec), "{codec:?}");
    }
}

#[test]
fn a_type_that_a_codec_lacks_goes_to_blosc() {
    let bytes = array_of(DataType::I8, &[64, 64], wave);
    for codec in [Codec::Auto, Codec::Zfpy, Codec::Zfp, Codec::Pcodec] {
        assert_eq!(chosen(codec, Bound::Lossless, &bytes), "blosc");
    }
    assert_eq!(chosen(Codec::Zstd, Bound::Lossless, &bytes), "zstd");
}

#[test]
fn chunks_that_zfp_cannot_take_are_an_error_only_if_it_was_asked_for() {
    let array = array_of(DataType::F32, &[2; 5], wave);
    let write = |codec| Recipe::new(codec, Bound::Abs(0.1), &[2; 5]).write(&array);
    assert_eq!(write(Codec::Auto).unwrap().codec_name, "blosc");
    let refusal = write(Codec::Zfpy).err().unwrap().to_string();
    assert!(
        refusal.starts_with("ZFP cannot take chunks of [2, 2, 2, 2, 2]"),
        "{refusal}"
    );
}
