use std::collections::HashSet;

use super::*;
use crate::{
    AdviseOptions, Bound, DataType, Endian, ErrorKind, OpenOptions, Order, PackOptions,
    VerifyOptions,
};

fn refusal<T: Options>(settings: &[&str]) -> String {
    let error = T::from_settings(settings).err().expect("an error");
    assert_eq!(error.kind(), ErrorKind::Usage);
    error.to_string()
}

#[test]
fn each_setting_of_pack_reaches_its_field() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "e = 'abs:3'").unwrap();
    let options = PackOptions::from_settings([
        "--rel_range=1e-3",
        &format!("bounds={}", file.path().display()),
        "bound=a=b=abs:2",
        "var=a=b",
        "var=c",
        "skip=d",
        "region=lat=1:3",
        "fill-value=-999",
        "codec=zstd",
        "chunks=8, 4",
        "chunks=v:x=-1",
        "order=F",
        "endian=big",
        "store-as=int4",
        "no-shards",
        "overwrite",
        "append",
        "resume",
        "threads=3",
    ]);
    // Naming every field makes a new one fail to compile until it has an option.
    let PackOptions {
        bound,
        bounds,
        file_bounds,
        variables,
        skip,
        region,
        fill_values,
        chunks,
        chunk_rules,
        write,
        overwrite,
        append,
        resume,
        threads,
    } = options.unwrap();
    assert_eq!(bound, Bound::RelRange(1e-3));
    assert_eq!(bounds, [("a=b".to_owned(), Bound::Abs(2.0))]);
    assert_eq!(file_bounds, [("e".to_owned(), Bound::Abs(3.0))]);
    assert_eq!(variables, ["a=b", "c"]);
    assert_eq!(skip, ["d"]);
    assert_eq!(region, Some("lat=1:3".parse().unwrap()));
    assert_eq!(fill_values, [-999.0]);
    assert_eq!(chunks, Some(vec![8, 4]));
    assert_eq!(chunk_rules, ["v:x=-1".parse().unwrap()]);
    assert_eq!(write.codec.name(), "zstd");
    assert_eq!(write.order, Order::F);
    assert_eq!(write.endian, Some(Endian::Big));
    assert_eq!(write.sub_byte, Some("int4".parse().unwrap()));
    assert!(write.no_shards && overwrite && append && resume);
    assert_eq!(threads, NonZero::new(3));
}

#[test]
fn a_raw_layout_is_put_together_in_any_order() {
    let settings = ["input-endian=big", "input-shape=2,3", "input-dtype=int16"];
    let raw = OpenOptions::from_settings(settings).unwrap().raw.unwrap();
    assert_eq!(raw.data_type, DataType::I16);
    assert_eq!(raw.shape, [2, 3]);
    assert_eq!(raw.endian, Endian::Big);
    assert_eq!(
        refusal::<OpenOptions>(&["input-shape=2"]),
        "--input-shape needs --input-dtype"
    );
}

#[test]
fn wrong_settings_are_named() {
    let cases: [(&[&str], &str); 9] = [
        (&["overwite"], "did you mean \"overwrite\"?"),
        (&["overwrite=0"], "--overwrite takes no value"),
        (&["abs"], "--abs needs a value"),
        (&["abs=x"], "--abs takes a number, not \"x\""),
        (&["abs=-1"], "must be zero or more"),
        (&["abs=1", "rate=8"], "--abs cannot be used with --rate"),
        (&["codec=zfp", "codec=zstd"], "only once"),
        (&["threads=0"], "above 0"),
        (&["rel=1e-3"], "--rel is ambiguous"),
    ];
    for (settings, expected) in cases {
        let message = refusal::<PackOptions>(settings);
        assert!(message.contains(expected), "{settings:?}: {message}");
    }
}

#[test]
fn names_are_distinct_and_what_is_required_exists() {
    fn check<T: Options>() {
        let names: HashSet<_> = T::DECLARED.iter().map(|option| option.name).collect();
        let keywords: HashSet<_> = T::DECLARED.iter().map(Declaration::keyword).collect();
        assert_eq!(names.len(), T::DECLARED.len());
        assert_eq!(keywords.len(), T::DECLARED.len());
        for required in T::DECLARED.iter().filter_map(|option| option.requires) {
            assert!(names.contains(required), "{required}");
        }
    }
    check::<AdviseOptions>();
    check::<PackOptions>();
    check::<VerifyOptions>();
    check::<OpenOptions>();
}
