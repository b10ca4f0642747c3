//! Whole files, written by `hdf5-pure`.

use fieldpack_array::Region;
use fieldpack_runtime::ErrorKind;
use hdf5_pure::{AttrValue, DatasetBuilder, DeflateLevel, FileBuilder};
use serde_json::json;

use crate::{
    hdf5::Hdf5,
    testing::{TestFile, values_of},
};

fn finish(builder: FileBuilder) -> TestFile {
    TestFile::new("example.h5", &builder.finish().unwrap())
}

/// Adds a dataset of shape `[10, 7]`, whose elements count from zero in C order.
fn add_counting<'a>(builder: &'a mut FileBuilder, name: &str) -> &'a mut DatasetBuilder {
    let values: Vec<i32> = (0..70).collect();
    let dataset = builder.create_dataset(name);
    dataset.with_i32_data(&values).with_shape(&[10, 7])
}

#[test]
fn any_region_is_read_from_any_storage() {
    let mut builder = FileBuilder::new();
    add_counting(&mut builder, "contiguous");
    add_counting(&mut builder, "chunked").with_chunks(&[4, 3]);
    add_counting(&mut builder, "filtered")
        .with_chunks(&[3, 5])
        .with_shuffle()
        .with_deflate(DeflateLevel::try_from(1u8).unwrap())
        .with_fletcher32();
    add_counting(&mut builder, "decoded_by_the_library")
        .with_chunks(&[4, 4])
        .with_lzf();
    let file = finish(builder);
    let dataset = file.open_as(&Hdf5).unwrap();
    assert_eq!(dataset.fields.len(), 4);

    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..30 {
        let rows = random.usize(..5)..random.usize(5..=10);
        let columns = random.usize(..4)..random.usize(4..=7);
        let region = Region::from_iter([rows, columns]);
        let indices = region.clone().indices();
        let expected: Vec<i32> = indices
            .map(|index| (7 * index[0] + index[1]) as i32)
            .collect();
        for field in &dataset.fields {
            let values = field.read(&region).unwrap();
            assert_eq!(values.values::<i32>(), expected, "{}", field.name);
        }
    }
}

#[test]
fn groups_attributes_and_fill_values_are_kept() {
    let mut builder = FileBuilder::new();
    builder.set_attr("seed", AttrValue::U64(u64::MAX));
    let mut group = builder.create_group("ions");
    group.set_attr("masses", AttrValue::F64Array(vec![1.0, 4.0]));
    group
        .create_dataset("speed")
        .with_f32_data(&[1.5, -9.0])
        .with_fill_value(-9f32)
        .set_attr("units", AttrValue::String("m/s".into()));
    builder.add_group(group.finish());

    let file = finish(builder);
    let dataset = file.open_as(&Hdf5).unwrap();
    assert_eq!(dataset.format, "HDF5");
    assert_eq!(dataset.attrs["seed"], json!(u64::MAX));
    assert_eq!(dataset.groups["ions"]["masses"], json!([1.0, 4.0]));
    assert_eq!(values_of::<f32>(&dataset, "ions/speed"), [1.5, -9.0]);
    let speed = dataset.field("ions/speed").unwrap();
    assert_eq!(speed.units(), Some("m/s"));
    assert_eq!(speed.meaning.missing_values(), [-9.0]);
}

#[test]
fn a_scale_names_its_dimension_and_hides_its_bookkeeping() {
    let mut builder = FileBuilder::new();
    builder
        .create_dataset("depth")
        .with_f64_data(&[0.5, 1.5])
        .set_attr("CLASS", AttrValue::AsciiString("DIMENSION_SCALE".into()))
        .set_attr("NAME", AttrValue::AsciiString("depth".into()));

    let file = finish(builder);
    let dataset = file.open_as(&Hdf5).unwrap();
    assert_eq!(dataset.format, "NetCDF-4");
    let depth = dataset.field("depth").unwrap();
    assert_eq!(depth.dims(), ["depth"]);
    assert!(depth.attrs().is_empty());
}

#[test]
fn text_is_unreadable_and_leaves_the_rest_readable() {
    let mut builder = FileBuilder::new();
    builder
        .create_dataset("names")
        .with_vlen_strings(&["H", "He"]);
    add_counting(&mut builder, "numbers");

    let file = finish(builder);
    let dataset = file.open_as(&Hdf5).unwrap();
    assert_eq!(dataset.unreadable["names"].kind(), ErrorKind::Unsupported);
    assert_eq!(values_of::<i32>(&dataset, "numbers").len(), 70);
}
