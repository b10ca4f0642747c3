//! An array that owns its memory.

use fieldpack_runtime::{Error, error};

use crate::{DataType, Element, Layout, Order, View, ViewMut, checked_len, with_element};

const HUGE_PAGE: usize = 2 << 20;

/// A dense array, with its axes in any order.
#[derive(Clone, Debug)]
pub struct Array {
    /// Words, so that the elements are aligned whatever their type.
    words: Vec<u64>,
    /// The word at which the elements begin.
    first_word: usize,
    layout: Layout,
}

impl Default for Array {
    fn default() -> Self {
        Self {
            words: Vec::new(),
            first_word: 0,
            layout: Layout::c_order(DataType::U8, &[0]),
        }
    }
}

impl Array {
    /// Zeros in C order.
    pub fn zeros(data_type: DataType, shape: &[usize]) -> Result<Self, Error> {
        Self::zeros_in(data_type, shape, &Order::C.axes(shape.len())?)
    }

    /// Zeros with `axes` from the slowest to the fastest.
    pub fn zeros_in(data_type: DataType, shape: &[usize], axes: &[usize]) -> Result<Self, Error> {
        let mut array = Self::default();
        array.reuse(data_type, shape, axes)?;
        Ok(array)
    }

    /// Takes a new layout and any values, keeping its memory if that is enough.
    pub fn reuse(
        &mut self,
        data_type: DataType,
        shape: &[usize],
        axes: &[usize],
    ) -> Result<(), Error> {
        let words = (checked_len(data_type, shape)? * data_type.size()).div_ceil(8);
        if words > self.words.len() - self.first_word {
            self.allocate(words).map_err(|()| {
                error!(
                    OutOfMemory,
                    "not enough memory for an array of shape {shape:?}"
                )
            })?;
        }
        self.layout = Layout::dense(data_type, shape, axes);
        Ok(())
    }

    /// Touching a large array for the first time costs more than filling it, unless its pages are
    /// huge. Only whole, aligned ones can be, so it gets a margin that is never touched.
    fn allocate(&mut self, words: usize) -> Result<(), ()> {
        const HUGE_PAGE_WORDS: usize = HUGE_PAGE / 8;
        if words < HUGE_PAGE_WORDS || !cfg!(target_os = "linux") {
            self.words = bytemuck::try_zeroed_vec(words)?;
            self.first_word = 0;
            return Ok(());
        }
        let in_whole_pages = words.next_multiple_of(HUGE_PAGE_WORDS);
        self.words = bytemuck::try_zeroed_vec(in_whole_pages + HUGE_PAGE_WORDS)?;
        self.first_word = self.words.as_ptr().addr().wrapping_neg() % HUGE_PAGE / 8;
        #[cfg(target_os = "linux")]
        ask_for_huge_pages(&mut self.words[self.first_word..][..in_whole_pages]);
        Ok(())
    }

    /// A copy in C order.
    pub fn copy_of(source: &View) -> Result<Self, Error> {
        let mut array = Self::zeros(source.layout().data_type, &source.layout().shape)?;
        array.view_mut().copy_from(source);
        Ok(array)
    }

    /// A copy of values in C order.
    pub fn of<T: Element>(values: &[T], shape: &[usize]) -> Result<Self, Error> {
        Self::copy_of(&View::of(values, shape)?)
    }

    /// A copy of values, with one axis.
    pub fn vector<T: Element>(values: &[T]) -> Self {
        Self {
            words: bytemuck::pod_collect_to_vec(values),
            first_word: 0,
            layout: Layout::c_order(T::TYPE, &[values.len()]),
        }
    }

    /// The type of the elements.
    pub fn data_type(&self) -> DataType {
        self.layout.data_type
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    /// Where the elements are in [`Array::bytes`].
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The elements in the order of memory.
    pub fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words[self.first_word..])
            [..self.layout.len() * self.data_type().size()]
    }

    /// The elements in the order of memory.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        let size = self.bytes().len();
        &mut bytemuck::cast_slice_mut(&mut self.words[self.first_word..])[..size]
    }

    /// The elements in the order of memory, or an error unless they are of type `T`. Booleans
    /// count as `u8`, and a complex number as its two parts.
    pub fn try_values<T: Element>(&self) -> Result<&[T], Error> {
        self.data_type().expect_element::<T>()?;
        Ok(bytemuck::cast_slice(self.bytes()))
    }

    /// As [`Array::try_values`], where the type is known.
    ///
    /// # Panics
    ///
    /// If the elements are not of type `T`.
    #[track_caller]
    pub fn values<T: Element>(&self) -> &[T] {
        self.assert_holds(T::TYPE);
        bytemuck::cast_slice(self.bytes())
    }

    /// As [`Array::values`], for writing.
    ///
    /// # Panics
    ///
    /// If the elements are not of type `T`.
    #[track_caller]
    pub fn values_mut<T: Element>(&mut self) -> &mut [T] {
        self.assert_holds(T::TYPE);
        bytemuck::cast_slice_mut(self.bytes_mut())
    }

    #[track_caller]
    fn assert_holds(&self, wanted: DataType) {
        let held = self.data_type();
        assert!(
            held.part_type() == wanted,
            "the array holds {held}, not {wanted}"
        );
    }

    /// The elements in the order of memory, converted. Complex numbers give two each.
    pub fn to_f64(&self) -> Vec<f64> {
        with_element!(self.data_type(), T => self.values::<T>().iter().map(|&value| Element::to_f64(value)).collect())
    }

    /// For reading.
    pub fn view(&self) -> View<'_> {
        View::new(self.bytes(), self.layout.clone())
    }

    /// For writing.
    pub fn view_mut(&mut self) -> ViewMut<'_> {
        let layout = self.layout.clone();
        ViewMut::new(self.bytes_mut(), layout)
    }
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn ask_for_huge_pages(pages: &mut [u64]) {
    // SAFETY: the range is ours, and this advice never changes its contents.
    unsafe {
        libc::madvise(
            pages.as_mut_ptr().cast(),
            size_of_val(pages),
            libc::MADV_HUGEPAGE,
        )
    };
}
