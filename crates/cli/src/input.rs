//! The options that say how inputs are opened.

use std::path::PathBuf;

use clap::Args;
use fieldpack::{
    Context, DataType, Dataset, Endian, Field, OpenOptions, Order, Raw, Result, Selection,
    TensorOrder,
};

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub(crate) struct Reading {
    /// Reads the input as bare numbers of this type, such as float32
    #[arg(long, value_name = "TYPE", requires = "input_shape")]
    input_dtype: Option<DataType>,
    /// The shape of those numbers
    #[arg(
        long,
        value_name = "N,N,...",
        value_delimiter = ',',
        requires = "input_dtype"
    )]
    input_shape: Option<Vec<usize>>,
    /// Their order: C, F, or the axes from slowest to fastest [default: C]
    #[arg(long, value_name = "ORDER", requires = "input_dtype")]
    input_order: Option<Order>,
    /// Their byte order: little or big [default: little]
    #[arg(long, value_name = "ENDIAN", requires = "input_dtype")]
    input_endian: Option<Endian>,
    /// The minValue that a VLSV file's distributions were compressed with, if its configuration
    /// does not say
    #[arg(long, value_name = "[POPULATION=]VALUE", value_parser = sparsity)]
    sparsity: Vec<(Option<String>, f64)>,
    /// The order of a VLSV file's pressure tensor, if nothing in it says: yz,xz,xy up to Vlasiator
    /// 5.3.1, and then xy,xz,yz
    #[arg(long, value_name = "ORDER")]
    tensor_order: Option<TensorOrder>,
}

/// So many finite numbers, with commas between.
pub(crate) fn numbers<const COUNT: usize>(text: &str) -> Result<[f64; COUNT], String> {
    let finite = |part: &str| {
        part.trim()
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite())
    };
    let numbers: Option<Vec<f64>> = text.split(',').map(finite).collect();
    numbers
        .and_then(|numbers| numbers.try_into().ok())
        .ok_or(format!("it takes {COUNT} numbers, with commas between"))
}

fn sparsity(text: &str) -> Result<(Option<String>, f64), &'static str> {
    let (population, value) = text
        .rsplit_once('=')
        .map_or((None, text), |(name, value)| (Some(name.to_owned()), value));
    value
        .parse()
        .ok()
        .filter(|&value: &f64| value > 0.0 && value.is_finite())
        .map(|value| (population, value))
        .ok_or("it must be a positive number")
}

impl Reading {
    pub(crate) fn open(&self, paths: &[PathBuf]) -> Result<Dataset> {
        let raw = self
            .input_dtype
            .zip(self.input_shape.clone())
            .map(|(data_type, shape)| Raw {
                data_type,
                shape,
                order: self.input_order.clone().unwrap_or_default(),
                endian: self.input_endian.unwrap_or_default(),
            });
        fieldpack::open_with(
            paths,
            &OpenOptions {
                raw,
                sparsity: self.sparsity.clone(),
                tensor_order: self.tensor_order,
            },
        )
    }
}

#[derive(Args)]
pub(crate) struct Part {
    /// The variable, unless there is only one
    #[arg(long = "var", value_name = "NAME")]
    variable: Option<String>,
    /// Indices and slices as in NumPy, such as 0:64,:,10
    #[arg(long, allow_hyphen_values = true)]
    region: Option<Selection>,
    /// The level on whose grid a refined variable is read [default: the finest permitted]
    #[arg(long, value_name = "L")]
    level: Option<usize>,
}

impl Part {
    pub(crate) fn of(&self, dataset: &Dataset) -> Result<Field> {
        let mut field = dataset.field_or_only(self.variable.as_deref())?;
        if let Some(level) = self.level {
            field = field.at_level(level).about(&dataset.name)?;
        }
        if let Some(region) = &self.region {
            field = field
                .select(region)
                .about(format_args!("{}: {}", dataset.name, field.name))?;
        }
        Ok(field)
    }
}
