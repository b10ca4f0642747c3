//! Figures of a field, which Python draws with matplotlib.

mod figure;
mod mathtext;
mod request;

use fieldpack::dataset::Placement;
use fieldpack_plot::Storyboard;
use figure::Figure;
use pyo3::prelude::*;
use request::Request;

use crate::{
    dataset::Dataset,
    field::Field,
    work::{interruptible, released},
};

/// What a field is shown in: the dataset that it comes from, as far as that fits it.
fn surroundings(field: &Field, origin: Option<&Dataset>) -> fieldpack::Dataset {
    let field = &field.inner;
    let Some(origin) = origin else {
        return fieldpack::Dataset::of(&field.name, "memory", field.clone());
    };
    let mut dataset = fieldpack::Dataset::clone(&origin.inner);
    // A panel's title has no room for the file's name.
    dataset.inputs.clear();
    // A selection from a series has time as an axis like any other, or not at all.
    if !matches!(field.placement(), Placement::Series(_)) {
        dataset.series = None;
    }
    dataset
}

#[pyfunction]
pub(crate) fn read_figure(
    py: Python,
    field: &Field,
    origin: Option<&Dataset>,
    request: Request,
) -> PyResult<Figure> {
    released(py, || {
        let plot = request.into_plot(field)?;
        Figure::new(plot.figure(&surroundings(field, origin))?)
    })
}

#[pyclass(frozen, module = "fieldpack._native")]
pub(crate) struct Movie {
    inner: fieldpack_plot::Movie,
}

#[pymethods]
impl Movie {
    #[new]
    fn new(
        py: Python,
        field: &Field,
        origin: Option<&Dataset>,
        request: Request,
    ) -> PyResult<Self> {
        interruptible(py, None, |check_signals| {
            let plot = request.into_plot(field)?;
            let dataset = surroundings(field, origin);
            let inner = Storyboard::new(&plot, &dataset)?.into_movie(check_signals)?;
            Ok(Self { inner })
        })
    }

    fn steps(&self) -> Vec<usize> {
        self.inner.steps().collect()
    }

    fn frame(&self, py: Python, step: usize) -> PyResult<Figure> {
        released(py, || Figure::new(self.inner.frame(step)?))
    }
}
