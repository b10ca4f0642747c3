//! The options that say how inputs are opened.

use std::path::PathBuf;

use clap::Args;
use fieldpack::{DataType, Dataset, Endian, OpenOptions, Order, Raw, Result};

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub(crate) struct Reading {
    /// Reads the input as bare numbers of this type, such as float32
    #[arg(long, value_name = "TYPE", requires = "input_shape")]
    input_dtype: Option<DataType>,
    /// The shape of those numbers
    #[arg(long, value_name = "N,N,...", value_delimiter = ',', requires = "input_dtype")]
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
}

fn sparsity(text: &str) -> Result<(Option<String>, f64), &'static str> {
    let (population, value) =
        text.rsplit_once('=').map_or((None, text), |(name, value)| (Some(name.to_owned()), value));
    value
        .parse()
        .ok()
        .filter(|&value: &f64| value > 0.0 && value.is_finite())
        .map(|value| (population, value))
        .ok_or("it must be a positive number")
}

impl Reading {
    pub(crate) fn open(&self, paths: &[PathBuf]) -> Result<Dataset> {
        let raw = self.input_dtype.zip(self.input_shape.clone()).map(|(data_type, shape)| Raw {
            data_type,
            shape,
            order: self.input_order.clone().unwrap_or_default(),
            endian: self.input_endian.unwrap_or_default(),
        });
        fieldpack::open_with(paths, &OpenOptions { raw, sparsity: self.sparsity.clone() })
    }
}
