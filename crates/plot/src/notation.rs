//! How quantities are written in a figure: their symbols and their units.

mod amount;
mod label;
mod symbols;
mod units;

pub use amount::Amount;
pub use label::{Label, Run, Style};
pub(crate) use symbols::{axis_symbol, population_symbol, symbol_of};
pub(crate) use units::{Customs, customary_units, named_units};
