//! The options of opening an input.

use std::path::Path;

use fieldpack_dataset::Dataset;
use fieldpack_formats::raw::Raw;
use fieldpack_plasma::TensorOrder;
use fieldpack_runtime::Result;

/// What the user knows of an input, and the input may not say itself.
#[derive(Clone, Debug, Default)]
pub struct OpenOptions {
    /// Reads files as bare numbers in this layout.
    pub raw: Option<Raw>,
    /// The name of the array in a file of bare numbers or a `.npy` file, in place of `data`.
    pub name: Option<String>,
    /// The sparsity threshold (`minValue`) that a VLSV file's compressed distributions were written
    /// with. Each entry is for the population that it names, or with `None` for all. It overrides
    /// the threshold in the file's configuration.
    pub sparsity: Vec<(Option<String>, f64)>,
    /// The order of a VLSV file's pressure tensor, in place of what the file suggests.
    pub tensor_order: Option<TensorOrder>,
}

impl OpenOptions {
    /// Adds the derived variables to one step of the input at `path`, and marks all its fields as
    /// read from there. Steps of files and of stores both pass through here.
    pub(crate) fn complete(&self, mut step: Dataset, path: &Path) -> Result<Dataset> {
        if let Some(order) = self.tensor_order {
            let name = TensorOrder::ATTRIBUTE.into();
            step.attrs.insert(name, order.to_string().into());
        }
        add_derived(&mut step)?;
        step.mark_fields_as_from(&[path.into()]);
        Ok(step)
    }
}

/// Gives a step all the derived variables that follow from its stored ones.
pub(crate) fn add_derived(step: &mut Dataset) -> Result<()> {
    step.derived.clear();
    step.derived = fieldpack_vlsv::under_current_names(step)?;
    fieldpack_plasma::add_derived(step)
}
