//! `fieldpack info`.

use std::path::PathBuf;

use clap::Args;
use fieldpack::{
    Grid, Result,
    describe::{
        Description, MeshDescription, MeshKind, PopulationDescription, VariableDescription,
    },
};
use serde_json::Value;

use crate::{input::Reading, show};

/// A longer text is cut short. `--json` has all of it.
const MAX_SHOWN_LETTERS: usize = 100;
const SHOWN_DIGITS: usize = 7;

/// Lists what an input holds, without reading its values
#[derive(Args)]
#[command(after_help = "Examples:
  fieldpack info bulk.vlsv
  fieldpack info bulk.vlsv --json | jq -r .attributes.config_file")]
pub(crate) struct Info {
    /// Files or stores. Several make a series, ordered by time
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Prints everything as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: Reading,
}

impl Info {
    pub(crate) fn run(self) -> Result<()> {
        let dataset = self.reading.open(&self.inputs)?;
        let description = fieldpack::describe(&dataset)?;
        if self.json {
            show::print(&format!("{:#}", description.to_json()))
        } else {
            print_tables(&description)
        }
    }
}

fn print_tables(description: &Description) -> Result<()> {
    show::print(&show::plain(&title(description)))?;

    let attributes = description.attributes.iter();
    let rows = attributes.map(|(name, value)| [name.clone(), attribute(value)]);
    print_section(["attribute", "value"], rows)?;

    let heading = ["mesh", "shape", "cells", "periodic", "extent (m)"];
    print_section(heading, description.meshes.iter().map(mesh_row))?;

    print_populations(&description.populations)?;
    print_variables("variable", &description.variables)?;
    print_variables("derived", &description.derived)?;

    let unreadable = description.unreadable.iter();
    let rows = unreadable.map(|variable| [variable.name.clone(), variable.cause.clone()]);
    print_section(["unreadable", "cause"], rows)
}

/// A blank line and a table, unless it has no rows.
fn print_section<const COLUMNS: usize>(
    heading: [&str; COLUMNS],
    rows: impl ExactSizeIterator<Item = [String; COLUMNS]>,
) -> Result<()> {
    if rows.len() == 0 {
        return Ok(());
    }
    show::print("")?;
    show::table(heading, rows)
}

fn title(description: &Description) -> String {
    let title = format!("{}: {}", description.name, description.format);
    let times = description.times.as_deref().unwrap_or_default();
    let (Some(&first), Some(&last)) = (times.first(), times.last()) else {
        return title;
    };
    format!(
        "{title}, {} steps from time {} to {}",
        times.len(),
        number(first),
        number(last)
    )
}

fn mesh_row(mesh: &MeshDescription) -> [String; 5] {
    let name = shortened(&mesh.name);
    match &mesh.kind {
        MeshKind::Uniform { grid } => grid_row(name, grid, "uniform".into()),
        MeshKind::Refined {
            grid,
            deepest_level,
            cells,
        } => {
            let cells = format!("{cells} cells on levels 0 to {deepest_level}");
            grid_row(name, grid, cells)
        }
        MeshKind::Triangles { nodes, triangles } => {
            let cells = format!("{triangles} triangles on {nodes} nodes");
            [name, String::new(), cells, String::new(), String::new()]
        }
    }
}

fn grid_row(name: String, grid: &Grid, cells: String) -> [String; 5] {
    let periodic_axes = (0..3).filter(|&axis| grid.periodic[axis]);
    [
        name,
        shape(&grid.shape),
        cells,
        periodic_axes.map(|axis| ['x', 'y', 'z'][axis]).collect(),
        extent(grid.extent()),
    ]
}

fn print_populations(populations: &[PopulationDescription]) -> Result<()> {
    let heading = [
        "population",
        "type",
        "VDFs",
        "blocks",
        "threshold",
        "compression",
        "bound",
        "extent (m/s)",
    ];
    print_section(heading, populations.iter().map(population_row))
}

fn population_row(population: &PopulationDescription) -> [String; 8] {
    let property = |name: &str| population.attributes.get(name).map(attribute);
    let bound = population.packed.as_ref().map(show::bound);
    [
        shortened(&population.name),
        population.data_type.to_string(),
        population.cells.to_string(),
        format!(
            "{} of {}³",
            shape(&population.blocks),
            population.block_width
        ),
        property("sparsity_threshold").unwrap_or_default(),
        property("source_compression").unwrap_or_default(),
        bound.unwrap_or_default(),
        extent(population.extent),
    ]
}

fn print_variables(title: &str, variables: &[VariableDescription]) -> Result<()> {
    let heading = [
        title,
        "type",
        "shape",
        "mesh",
        "units",
        "ratio",
        "bound",
        "largest error",
    ];
    print_section(heading, variables.iter().map(variable_row))
}

fn variable_row(variable: &VariableDescription) -> [String; 8] {
    let record = variable.packed.as_ref();
    let ratio = record.map(|record| show::ratio(variable.raw_bytes, record.stored_bytes));
    let error = record.map(|record| show::largest_error(record.max_error, record.max_rel_error));
    [
        shortened(&variable.name),
        variable
            .text
            .clone()
            .unwrap_or_else(|| variable.data_type.to_string()),
        shape(&variable.shape),
        shortened(variable.mesh.as_deref().unwrap_or_default()),
        shortened(variable.units.as_deref().unwrap_or_default()),
        ratio.unwrap_or_default(),
        record.map(show::bound).unwrap_or_default(),
        error.unwrap_or_default(),
    ]
}

/// An attribute's value, short enough for a cell of a table.
fn attribute(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => shortened(text),
        Value::Number(float) if float.is_f64() => number(float.as_f64().unwrap_or_default()),
        other => shortened(&other.to_string()),
    }
}

fn shortened(text: &str) -> String {
    let line_count = text.lines().count();
    if line_count > 1 {
        format!("({line_count} lines)")
    } else if text.chars().count() > MAX_SHOWN_LETTERS {
        text.chars().take(MAX_SHOWN_LETTERS).chain(['…']).collect()
    } else {
        text.to_owned()
    }
}

fn number(value: f64) -> String {
    show::general(value, SHOWN_DIGITS)
}

fn shape(lengths: &[usize]) -> String {
    if lengths.is_empty() {
        return "scalar".into();
    }
    let lengths: Vec<String> = lengths.iter().map(usize::to_string).collect();
    lengths.join(" × ")
}

/// `xmin..xmax, ymin..ymax, zmin..zmax`.
fn extent(extent: [f64; 6]) -> String {
    let range = |axis: usize| format!("{}..{}", number(extent[axis]), number(extent[axis + 3]));
    [0, 1, 2].map(range).join(", ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn attributes_fit_in_a_cell() {
        assert_eq!(attribute(&json!("a\nb\nc")), "(3 lines)");
        assert_eq!(attribute(&json!(1.0 / 3.0)), "0.3333333");
        assert_eq!(attribute(&json!(123_456_789)), "123456789");
        assert_eq!(attribute(&json!([1, 2])), "[1,2]");
        assert_eq!(attribute(&json!("é".repeat(101))), "é".repeat(100) + "…");
    }
}
