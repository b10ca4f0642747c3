//! A field over memory that is only borrowed.
//!
//! A [`Field`] has no lifetime, and its clones can be kept anywhere. So the borrow is not left to
//! the compiler. The view is put in a [`Loan`] that all clones share, each read holds the loan's
//! lock, and the view is taken out under that lock before the borrow ends.

use std::sync::{Arc, PoisonError, RwLock};

use fieldpack_array::{Region, View, ViewMut};
use fieldpack_runtime::{Result, bail};

use super::Field;
use crate::source::{Source, Tiling};

/// Borrowed memory.
impl Field {
    /// Calls `work` with a field that reads from `view`, which is not copied.
    ///
    /// The field can be read only until `work` returns or panics. A clone of it, or a field made
    /// from it, may be kept for longer, but reading that gives an error. If another thread is still
    /// in a read, this function waits for that read to end.
    ///
    /// ```
    /// use fieldpack_array::View;
    /// use fieldpack_dataset::Field;
    ///
    /// let values = vec![1.0f32, 2.0, 3.0, 4.0];
    /// let view = View::of(&values, &[2, 2])?;
    /// let last_row = Field::with_view("heat", view, |field| {
    ///     field.slab(1)?.read_all_values::<f32>()
    /// })?;
    /// assert_eq!(last_row, [3.0, 4.0]);
    /// # Ok::<(), fieldpack_runtime::Error>(())
    /// ```
    pub fn with_view<R>(
        name: impl Into<String>,
        view: View<'_>,
        work: impl FnOnce(&Self) -> R,
    ) -> R {
        let name = name.into();
        let layout = view.layout().clone();
        let loan = Arc::new(Loan::default());
        let _end_of_loan = EndLoanOnDrop { loan: &loan };

        // SAFETY: only the lifetime changes, and the view is not used beyond the true one. It is
        // kept nowhere but in the loan. `Borrowed::read` is its only user, holds the lock all the
        // while, and lets no reference out. `_end_of_loan` takes it out under that lock before this
        // function returns or unwinds, and no caller can reach that guard to leak it.
        #[allow(unsafe_code)]
        let view = unsafe { std::mem::transmute::<View<'_>, View<'static>>(view) };
        loan.set(Some(view));

        let source = Borrowed {
            name: name.clone(),
            tiling: Tiling::dense(&layout),
            loan: loan.clone(),
        };
        work(&Self::new(name, layout.data_type, &layout.shape, source))
    }
}

/// A view for as long as its memory is borrowed, and afterwards nothing.
#[derive(Default)]
struct Loan {
    /// The lifetime is false, so the view must not be cloned or outlive a guard of the lock.
    view: RwLock<Option<View<'static>>>,
}

impl Loan {
    /// Waits for all reads that have begun.
    fn set(&self, view: Option<View<'static>>) {
        *self.view.write().unwrap_or_else(PoisonError::into_inner) = view;
    }
}

struct EndLoanOnDrop<'a> {
    loan: &'a Loan,
}

impl Drop for EndLoanOnDrop<'_> {
    fn drop(&mut self) {
        self.loan.set(None);
    }
}

/// Reads from a loan. It must not offer [`Source::in_memory`], whose result would outlive the lock.
struct Borrowed {
    name: String,
    tiling: Tiling,
    loan: Arc<Loan>,
}

impl Source for Borrowed {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let guard = self
            .loan
            .view
            .read()
            .unwrap_or_else(PoisonError::into_inner);
        let Some(view) = &*guard else {
            bail!(
                Usage,
                "{} is read after the memory that it borrowed was given back",
                self.name
            );
        };
        view.read(region, output)
    }

    fn tiling(&self) -> Option<Tiling> {
        Some(self.tiling.clone())
    }
}

#[cfg(test)]
mod tests {
    use std::{
        panic::{AssertUnwindSafe, catch_unwind},
        sync::mpsc,
        thread,
    };

    use fieldpack_runtime::ErrorKind;

    use super::*;

    fn view_of(values: &[i32]) -> View<'_> {
        View::of(values, &[values.len()]).unwrap()
    }

    #[test]
    fn the_field_has_the_shape_and_the_strides_of_the_view() {
        let view = View::of(&[0i16, 1, 2, 3, 4, 5], &[2, 3]).unwrap();
        let transposed = view.map(|layout| layout.permuted(&[1, 0]));
        Field::with_view("turned", transposed, |field| {
            assert_eq!(field.shape(), [3, 2]);
            assert_eq!(field.tiling().axes, [1, 0]);
            assert_eq!(field.read_all_values::<i16>().unwrap(), [0, 3, 1, 4, 2, 5]);
        });
    }

    #[test]
    fn a_field_that_escapes_cannot_reach_the_memory() {
        let values = vec![1, 2, 3];
        let escaped = Field::with_view("lent", view_of(&values), |field| {
            assert!(field.view(&Region::whole(&[3])).is_none());
            [field.clone(), field.slab(1).unwrap()]
        });
        drop(values);
        for field in escaped {
            let error = field.read_all().unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Usage);
            assert!(error.to_string().starts_with("lent is read after"));
        }
    }

    #[test]
    fn a_loaded_field_has_a_copy_and_so_may_be_kept() {
        let loaded = Field::with_view("lent", view_of(&[1, 2]), Field::loaded).unwrap();
        assert_eq!(loaded.read_all_values::<i32>().unwrap(), [1, 2]);
    }

    #[test]
    fn a_panic_ends_the_loan_too() {
        let mut escaped = None;
        let keep_and_panic = |field: &Field| {
            escaped = Some(field.clone());
            panic!("on purpose");
        };
        let lend = || Field::with_view("lent", view_of(&[1, 2]), keep_and_panic);
        assert!(catch_unwind(AssertUnwindSafe(lend)).is_err());
        assert!(escaped.unwrap().read_all().is_err());
    }

    #[test]
    fn another_thread_never_sees_what_is_written_after_the_loan() {
        let mut values = vec![0; 1 << 18];
        for _ in 0..20 {
            values.fill(1);
            let reader = Field::with_view("lent", view_of(&values), |field| {
                let field = field.clone();
                let (sender, first_read) = mpsc::channel();
                let reader = thread::spawn(move || {
                    while let Ok(copy) = field.read_all_values::<i32>() {
                        assert_eq!(copy.last(), Some(&1));
                        sender.send(()).ok();
                    }
                });
                first_read.recv().unwrap();
                reader
            });
            *values.last_mut().unwrap() = 2;
            reader.join().unwrap();
        }
    }
}
