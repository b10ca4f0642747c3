//! Small files with unusual tables. The real ones are exported in `tests/test_vlsv_export.py`.

use fieldpack_array::{Array, Region};
use fieldpack_dataset::Record;

use super::*;
use crate::{
    Options,
    footer::Footer,
    testing::{TestFile, assert_fails, footer_of, open_bytes, replaced},
};

fn exported(dataset: &Dataset) -> Result<Vec<u8>> {
    let export = Export::new(dataset, &dataset.fields, &[])?;
    let mut bytes = export.header.clone();
    for table in &export.tables {
        assert_eq!(table.offset, bytes.len() as u64);
        let shape = table.values.shape();
        let axes = table.order.axes(shape.len())?;
        let mut values = Array::zeros_in(table.values.data_type(), shape, &axes)?;
        let whole = Region::whole(shape);
        table.values.read_into(&whole, &mut values.view_mut())?;
        bytes.extend(values.bytes());
    }
    bytes.extend(&export.footer);
    assert_eq!(bytes.len() as u64, export.size());
    Ok(bytes)
}

/// Each table's sorted XML attributes and its bytes, as text.
fn contents(footer: &Footer) -> Vec<String> {
    let mut contents = Vec::new();
    for table in footer.tables() {
        let attributes = table.label.attributes.iter();
        let mut attributes: Vec<_> = attributes.map(|each| (&each.key, &each.value)).collect();
        attributes.sort();
        let bytes = table.read_bytes(0..table.byte_size()).unwrap();
        contents.push(format!("{} {attributes:?} {bytes:?}", table.label.tag));
    }
    contents
}

#[test]
fn unusual_tables_come_back_as_they_were() {
    let file = TestFile::one_cell()
        .parameter("t", 0.1f32)
        .parameter("tstep", -7i16)
        .parameter("fileIndex", u64::MAX)
        .parameter("dt", f64::NEG_INFINITY)
        .table("PARAMETER", "name=list note=kept", 1, &[1u8, 2])
        .table(
            "CONFIG",
            "name=config_file",
            1,
            b"# \xe4 \xef\xbf\xbd \xf6\0\0",
        )
        .table("VERSION", "name=version_information", 1, &[53i8, -28])
        .variable("rho", 1, &[2f32])
        .table(
            "VARIABLE",
            "name=B mesh=SpatialGrid unit=T a=",
            3,
            &[1f64; 3],
        )
        .table("VARIABLE", "name=probe mesh=satellites", 2, &[1i8, 2, 3, 4])
        .table("VARIABLE", "name=loose", 1, &[5u16]);
    let bytes = exported(&file.dataset()).unwrap();
    let found = contents(&footer_of(&bytes).unwrap());
    for table in contents(&file.footer()) {
        assert!(found.contains(&table), "{table} is not in {found:#?}");
    }
    assert!(
        footer_of(&bytes)
            .unwrap()
            .named("PARAMETER", "time")
            .is_none()
    );
}

#[test]
fn records_and_attributes_without_a_place_are_read_back() {
    let mut dataset = TestFile::one_cell().variable("rho", 1, &[2f32]).dataset();
    dataset.attrs.insert("cropped".into(), "x=0:1 of 2".into());
    let record = Record {
        bound: "abs:0.1".into(),
        abs_bound: Some(0.1 + 0.2),
        max_error: 1e-300,
        markers: vec![-1.0, 3e38],
        source_bound: Some("7".into()),
        ..Record::default()
    };
    let mut rho = dataset.fields.pop().unwrap();
    rho.meaning.record = Some(record.clone());
    let rho = rho
        .with_attr("valid_max", 3)
        .with_attr("comment", r#"a "<" b"#)
        .with_attr("mesh", "fine");
    dataset.fields.push(rho.clone());

    let bytes = exported(&dataset).unwrap();
    let again = open_bytes(&bytes, &Options::default()).unwrap();
    assert_eq!(again.attrs["cropped"], "x=0:1 of 2");
    assert_eq!(again.field("rho").unwrap().attrs(), rho.attrs());
    assert_eq!(again.field("rho").unwrap().meaning.record, Some(record));

    let damaged = replaced(&bytes, "1e-300", "little");
    let again = open_bytes(&damaged, &Options::default()).unwrap();
    assert_fails(again.field("rho"), "its fieldpack attributes are wrong");
}

#[test]
fn what_vlsv_cannot_hold_is_refused() {
    let plain = Field::from_array("heat", Array::vector(&[1f32]));
    let alone = Dataset::of("heat", "memory", plain.clone());
    assert_fails(exported(&alone), "not on Vlasiator's meshes");

    let mut dataset = TestFile::one_cell().dataset();
    dataset.fields.push(plain);
    assert_fails(exported(&dataset), "add --skip heat");
}
