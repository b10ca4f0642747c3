//! Whole series of `.npy` files.

use std::{fs, path::Path};

use fieldpack_array::DataType;
use fieldpack_formats::npy;

use super::*;
use crate::{OpenOptions, open_with};

fn write_npy(folder: &Path, name: &str, values: &[u8]) -> PathBuf {
    let path = folder.join(name);
    let header = npy::header(DataType::U8, &[values.len()], npy::FileOrder::C);
    fs::write(&path, [&header, values].concat()).unwrap();
    path
}

#[test]
fn steps_are_stacked_in_the_order_of_their_numbers() {
    let folder = tempfile::tempdir().unwrap();
    let paths =
        [1, 10, 2].map(|step| write_npy(folder.path(), &format!("s{step}.npy"), &[step, 0]));
    let series = open_with(&paths, &OpenOptions::default()).unwrap();

    let values = series.field("data").unwrap().read_all().unwrap();
    assert_eq!(values.shape(), [3, 2]);
    assert_eq!(values.values::<u8>(), [1, 0, 2, 0, 10, 0]);
    let sources = series.sources.iter().map(|source| source.name.as_str());
    assert!(sources.eq(["s1.npy", "s2.npy", "s10.npy"]));
}

#[test]
fn a_variable_that_changes_its_shape_is_unreadable() {
    let folder = tempfile::tempdir().unwrap();
    let first = write_npy(folder.path(), "s1.npy", &[1, 2]);
    let second = write_npy(folder.path(), "s2.npy", &[1, 2, 3]);
    let series = open_with(&[first, second], &OpenOptions::default()).unwrap();

    let message = series.field("data").unwrap_err().to_string();
    assert!(message.contains("s2.npy: data is uint8 [3], but uint8 [2] in"));
}

#[test]
fn an_input_that_is_replaced_later_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let paths = ["s1.npy", "s2.npy"].map(|name| write_npy(folder.path(), name, &[1]));
    let series = open_with(&paths, &OpenOptions::default()).unwrap();

    write_npy(folder.path(), "s2.npy", &[1, 2]);
    let message = series.step(1).unwrap_err().to_string();
    assert!(message.ends_with("s2.npy: it has changed since it was opened"));
}
