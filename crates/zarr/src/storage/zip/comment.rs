//! The comment at the end of our zip files, which has a checksum of their directory.
//!
//! The zip format has a checksum for each entry, but none for the list of them. Other programs
//! refuse a file for damage there that we would never notice.

use std::{fs::File, os::unix::fs::FileExt};

use fieldpack_runtime::{Result, ensure};
use twox_hash::XxHash3_128;

use super::archive::Archive;

const DIGITS: usize = 32;

/// The comment of a file whose directory begins at this offset, with zeros for its checksum.
pub(super) fn blank(directory_start: u64) -> String {
    opening(directory_start) + &"0".repeat(DIGITS)
}

/// Fills in the checksum of a complete file, which ends with a [`blank`] comment.
pub(super) fn fill_in(file: &File, directory_start: u64) -> Result<()> {
    let digits_start = file.metadata()?.len() - DIGITS as u64;
    let mut covered = vec![0; (digits_start - directory_start) as usize];
    file.read_exact_at(&mut covered, directory_start)?;
    Ok(file.write_all_at(checksum(&covered).as_bytes(), digits_start)?)
}

/// Refuses a file whose directory does not match its `comment`. A program that adds or removes an
/// entry may keep the comment, but moves the directory, and the checksum then does not apply.
pub(super) fn check(archive: &Archive, comment: &[u8], directory_start: u64) -> Result<()> {
    let Some(digits) = comment.strip_prefix(opening(directory_start).as_bytes()) else {
        return Ok(());
    };
    let digits_start = archive.size().saturating_sub(DIGITS as u64);
    let mut covered = Vec::new();
    archive.read(directory_start..digits_start, &mut covered)?;
    ensure!(
        digits == checksum(&covered).as_bytes(),
        Damaged,
        "the zip file's directory is damaged: the checksum does not match"
    );
    Ok(())
}

fn opening(directory_start: u64) -> String {
    format!("fieldpack directory {directory_start} ")
}

fn checksum(bytes: &[u8]) -> String {
    format!("{:0DIGITS$x}", XxHash3_128::oneshot(bytes))
}
