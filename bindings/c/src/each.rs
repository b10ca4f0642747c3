//! Packing each file of a tree.

use std::{
    cell::RefCell,
    ffi::{CString, c_char},
};

use fieldpack::{EachOptions, PackedTree, report::Outcome, silent};

use crate::boundary::{fp_status, path, texts, trusted};

/// What became of the files of a tree.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct fp_packed_tree {
    /// How many have a new store.
    pub packed: usize,
    /// How many had a store that was up to date.
    pub done: usize,
    /// How many are not to be packed, such as those in other formats.
    pub passed_over: usize,
    /// How many failed.
    pub failed: usize,
    /// A line for each file and each warning. It is valid until the thread's next `fp_pack_each`.
    pub report: *const c_char,
}

thread_local! {
    static LAST_REPORT: RefCell<CString> = RefCell::default();
}

/// Makes a store in `out_folder` for each file in `folder` and below it, with any options of
/// `fieldpack pack --each`, as in `{"rel-value=1e-3", "zip", NULL}`. It goes on after a bad file,
/// and then returns the status of the first. `tree` is filled in even so, unless it is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_pack_each(
    folder: *const c_char,
    out_folder: *const c_char,
    options: *const *const c_char,
    tree: Option<&mut fp_packed_tree>,
) -> fp_status {
    let mut packed = PackedTree::default();
    let status = trusted!({
        let options = EachOptions::from_settings(texts(options)?)?;
        let folder = path(folder)?;
        let out_folder = path(out_folder)?;
        packed = fieldpack::pack_each(folder, out_folder, &options, &mut |_| Ok(()), &mut silent)?;
        packed.check()
    });
    if let Some(tree) = tree {
        let tally = packed.tally();
        LAST_REPORT.set(CString::new(report(&packed)).unwrap_or_default());
        *tree = fp_packed_tree {
            packed: tally.packed,
            done: tally.done,
            passed_over: tally.passed_over,
            failed: tally.failed,
            report: LAST_REPORT.with_borrow(|report| report.as_ptr()),
        };
    }
    status
}

fn report(tree: &PackedTree) -> String {
    let mut lines = Vec::new();
    for file in &tree.files {
        lines.push(format!("{file}\n"));
        if let Outcome::Packed { warnings, .. } = &file.outcome {
            for warning in warnings {
                lines.push(format!("warning: {}: {warning}\n", file.input.display()));
            }
        }
    }
    lines.concat().replace('\0', "\\0")
}
