//! Takes lines of `read ARRAY FILE` or `write ARRAY FILE`, and answers each with `ok` or the error.
//! The array's metadata must exist, and the file has its elements in C order.

use std::{error::Error, fs, io, sync::Arc};

use zarrs::{
    array::{Array, ArrayBytes},
    filesystem::FilesystemStore,
};

fn obey(line: &str) -> Result<(), Box<dyn Error>> {
    let [verb, array, file] = line.split('\t').collect::<Vec<_>>()[..] else {
        return Err("a line has three parts".into());
    };
    let array = Array::open(Arc::new(FilesystemStore::new(array)?), "/")?;
    if verb == "write" {
        array.store_array_subset(&array.subset_all(), ArrayBytes::new_flen(fs::read(file)?))?;
    } else {
        let bytes: ArrayBytes = array.retrieve_array_subset(&array.subset_all())?;
        fs::write(file, bytes.into_fixed()?)?;
    }
    Ok(())
}

fn main() -> io::Result<()> {
    for line in io::stdin().lines() {
        println!(
            "{}",
            obey(&line?).map_or_else(|cause| format!("{cause:?}"), |()| "ok".into())
        );
    }
    Ok(())
}
