//! The memory of an array: zeroed, aligned for every type, and in huge pages if it is large.

/// Memory is allocated in words, which aligns it for every element type.
type Word = u64;

const HUGE_PAGE: usize = 2 << 20;
const WORDS_PER_HUGE_PAGE: usize = HUGE_PAGE / size_of::<Word>();

#[derive(Clone, Debug, Default)]
pub(crate) struct Memory {
    words: Vec<Word>,
    /// The words before this one are a margin, which is never touched.
    first_word: usize,
}

impl Memory {
    /// At least `size` bytes of zeros, or `None` if the system refuses them.
    ///
    /// Touching a large array for the first time costs more than filling it, unless its pages are
    /// huge. Only whole, aligned ones can be, so such an array gets a margin to align it in.
    pub(crate) fn zeroed(size: usize) -> Option<Self> {
        let word_count = size.div_ceil(size_of::<Word>());
        if word_count < WORDS_PER_HUGE_PAGE || !cfg!(target_os = "linux") {
            return Some(Self {
                words: bytemuck::try_zeroed_vec(word_count).ok()?,
                first_word: 0,
            });
        }
        let word_count = word_count.next_multiple_of(WORDS_PER_HUGE_PAGE);
        let mut words: Vec<Word> =
            bytemuck::try_zeroed_vec(word_count + WORDS_PER_HUGE_PAGE).ok()?;
        let address = words.as_ptr().addr();
        let first_word = (address.next_multiple_of(HUGE_PAGE) - address) / size_of::<Word>();
        ask_for_huge_pages(&mut words[first_word..][..word_count]);
        Some(Self { words, first_word })
    }

    /// A copy of `values`.
    pub(crate) fn copy_of<T: bytemuck::Pod>(values: &[T]) -> Self {
        Self {
            words: bytemuck::pod_collect_to_vec(values),
            first_word: 0,
        }
    }

    /// All usable bytes, which may be more than were asked for.
    #[inline]
    pub(crate) fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.words[self.first_word..])
    }

    #[inline]
    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        bytemuck::cast_slice_mut(&mut self.words[self.first_word..])
    }
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn ask_for_huge_pages(pages: &mut [Word]) {
    let size = size_of_val(pages);
    // SAFETY: the range is borrowed exclusively, and this advice never changes its contents.
    unsafe { libc::madvise(pages.as_mut_ptr().cast(), size, libc::MADV_HUGEPAGE) };
}

#[cfg(not(target_os = "linux"))]
fn ask_for_huge_pages(_pages: &mut [Word]) {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(target_os = "linux")]
    fn large_memory_begins_at_a_huge_page() {
        let memory = Memory::zeroed(HUGE_PAGE + 1).unwrap();
        assert!(memory.bytes().as_ptr().addr().is_multiple_of(HUGE_PAGE));
        assert!(memory.bytes().len() >= 2 * HUGE_PAGE);
    }
}
