//! How long work reports its progress, and is cancelled.

use crate::Result;

/// A callback that is given how many bytes of long work are done, and about how many there are in
/// all. It is called on the caller's thread, and an error from it stops the work.
pub type Progress<'a> = &'a mut dyn FnMut(u64, u64) -> Result<()>;

/// A [`Progress`] that does nothing.
pub fn silent(_done: u64, _total: u64) -> Result<()> {
    Ok(())
}

/// A callback that takes the size of each finished piece, and reports their sum to `progress`.
///
/// `total` may be an estimate, so the sum is never reported above it.
pub fn counting(total: u64, progress: Progress<'_>) -> impl FnMut(u64) -> Result<()> {
    let mut done = 0;
    move |bytes| {
        done += bytes;
        progress(done.min(total), total)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_add_up_to_at_most_the_total() {
        let mut reports = Vec::new();
        let mut record = |done, total| {
            reports.push(format!("{done}/{total}"));
            Ok(())
        };
        let mut count = counting(10, &mut record);
        for piece in [3, 4, 5] {
            count(piece).unwrap();
        }
        drop(count);
        assert_eq!(reports, ["3/10", "7/10", "10/10"]);
    }
}
