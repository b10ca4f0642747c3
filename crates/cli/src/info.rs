//! `fieldpack info`.

use std::path::PathBuf;

use clap::Args;
use fieldpack::{Record, Result};
use serde_json::Value;

use crate::{input::Reading, show};

/// A longer attribute is only summed up. `--json` has all of it.
const LONGEST_SHOWN: usize = 100;

/// Lists what an input holds, without reading its values
#[derive(Args)]
#[command(
    after_help = "Examples:\n  fieldpack info bulk.vlsv\n  fieldpack info bulk.vlsv --json | jq -r .attributes.config_file"
)]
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
        let description = fieldpack::describe(&self.reading.open(&self.inputs)?)?;
        if self.json {
            show::print(&format!("{description:#}"))
        } else {
            print_tables(&description)
        }
    }
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) if text.lines().count() > 1 => {
            format!("({} lines)", text.lines().count())
        }
        Value::String(text) if text.chars().count() > LONGEST_SHOWN => {
            text.chars().take(LONGEST_SHOWN).chain(['…']).collect()
        }
        Value::String(text) => text.clone(),
        Value::Number(number) if number.is_f64() => {
            show::general(number.as_f64().unwrap_or(0.0), 7)
        }
        other => text(&other.to_string().into()),
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn shape(value: &Value) -> String {
    match value {
        Value::Array(lengths) if lengths.is_empty() => "scalar".into(),
        _ => list(value).iter().map(text).collect::<Vec<_>>().join(" × "),
    }
}

fn extent(value: &Value) -> String {
    let (low, high) = list(value).split_at(list(value).len() / 2);
    low.iter()
        .zip(high)
        .map(|(low, high)| format!("{}..{}", text(low), text(high)))
        .collect::<Vec<_>>()
        .join(", ")
}

/// The ratio, the bound and the largest error.
fn packed(entry: &Value) -> [String; 3] {
    let Ok(record) = serde_json::from_value::<Record>(entry["packed"].clone()) else {
        return Default::default();
    };
    let ratio = entry["raw_bytes"]
        .as_u64()
        .map(|raw| show::ratio(raw, record.stored_bytes));
    [
        ratio.unwrap_or_default(),
        show::bound(&record),
        show::largest_error(record.max_error, record.max_rel_error),
    ]
}

fn section<const COLUMNS: usize>(
    heading: [&str; COLUMNS],
    rows: impl Iterator<Item = [String; COLUMNS]>,
) -> Result<()> {
    let rows: Vec<_> = rows.collect();
    if rows.is_empty() {
        Ok(())
    } else {
        show::print("").and_then(|()| show::table(heading, rows))
    }
}

fn print_tables(description: &Value) -> Result<()> {
    let entries = |key: &str| list(&description[key]).iter();
    let steps = match list(&description["times"]) {
        [] => String::new(),
        times => format!(
            ", {} steps from time {} to {}",
            times.len(),
            text(&times[0]),
            text(&times[times.len() - 1])
        ),
    };
    show::print(&show::plain(&format!(
        "{}: {}{steps}",
        description["name"].as_str().unwrap_or_default(),
        text(&description["format"])
    )))?;
    let attributes = description["attributes"].as_object().into_iter().flatten();
    section(
        ["attribute", "value"],
        attributes.map(|(name, value)| [name.clone(), text(value)]),
    )?;

    let mesh = |mesh: &Value| {
        let cells = match mesh["kind"].as_str() {
            Some("refined") => {
                format!(
                    "{} cells on levels 0 to {}",
                    mesh["cells"], mesh["deepest_level"]
                )
            }
            Some("triangles") => {
                format!("{} triangles on {} nodes", mesh["triangles"], mesh["nodes"])
            }
            _ => "uniform".into(),
        };
        let periodic = list(&mesh["periodic"])
            .iter()
            .zip("xyz".chars())
            .filter(|(flag, _)| **flag == true)
            .map(|(_, axis)| axis);
        [
            text(&mesh["name"]),
            shape(&mesh["shape"]),
            cells,
            periodic.collect(),
            extent(&mesh["extent"]),
        ]
    };
    section(
        ["mesh", "shape", "cells", "periodic", "extent (m)"],
        entries("meshes").map(mesh),
    )?;

    let population = |own: &Value| {
        let (blocks, [_, bound, _]) = (
            format!("{} of {}³", shape(&own["blocks"]), own["block_width"]),
            packed(own),
        );
        let [threshold, compression] =
            ["sparsity_threshold", "source_compression"].map(|key| text(&own["attributes"][key]));
        [
            text(&own["name"]),
            text(&own["dtype"]),
            text(&own["cells"]),
            blocks,
            threshold,
            compression,
            bound,
            extent(&own["extent"]),
        ]
    };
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
    section(heading, entries("populations").map(population))?;

    let variable = |own: &Value| {
        let ([name, data_type, mesh, units], [ratio, bound, error]) = (
            ["name", "dtype", "mesh", "units"].map(|key| text(&own[key])),
            packed(own),
        );
        [
            name,
            data_type,
            shape(&own["shape"]),
            mesh,
            units,
            ratio,
            bound,
            error,
        ]
    };
    for (key, title) in [("variables", "variable"), ("derived", "derived")] {
        section(
            [
                title,
                "type",
                "shape",
                "mesh",
                "units",
                "ratio",
                "bound",
                "largest error",
            ],
            entries(key).map(variable),
        )?;
    }
    section(
        ["unreadable", "cause"],
        entries("unreadable")
            .map(|own| ["name", "cause"].map(|key| own[key].as_str().unwrap_or_default().into())),
    )
}
