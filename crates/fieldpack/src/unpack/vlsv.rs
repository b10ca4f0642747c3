//! One step as a VLSV file. `fieldpack-vlsv` lays the file out, and this streams its tables.

use std::os::unix::fs::FileExt;

use fieldpack_array::Order;
use fieldpack_dataset::{Dataset, Field, Population, Record};
use fieldpack_plasma::TensorOrder;
use fieldpack_runtime::{Context, Progress, Result, counting, ensure};
use fieldpack_vlsv::Export;

use super::{Unpacked, dense::DenseWriter, request::Request};
use crate::form::{distributions_name, flat_population};

pub(super) fn write(request: &Request, progress: Progress) -> Result<Unpacked> {
    let step = the_step(request)?;
    let variables = request.wanted_fields(&step)?;
    let populations = wanted_populations(request, &step)?.into_iter();
    let populations = populations
        .map(flat_population)
        .collect::<Result<Vec<_>>>()?;
    let export = Export::new(&step, &variables, &populations).about(&request.dataset.name)?;

    let path = request.output;
    let new_file = request.new_file(path, export.size())?;
    let file = new_file.file();
    let table_bytes = export.footer_offset - export.header.len() as u64;
    let mut add_progress = counting(table_bytes, progress);
    for table in &export.tables {
        let writer = DenseWriter::new(file, path, &table.values, table.offset, &table.order)?;
        writer.write(&mut add_progress)?;
    }
    file.write_all_at(&export.footer, export.footer_offset)
        .about(path.display())?;
    file.write_all_at(&export.header, 0).about(path.display())?;
    new_file.finish()?;

    let mut warnings = export.warnings;
    warnings.extend(warning_of_unknown_errors(&step, &variables));
    Ok(Unpacked { warnings })
}

/// The one step that is to be written, cropped.
fn the_step(request: &Request) -> Result<Dataset> {
    let options = request.options;
    ensure!(
        options.level.is_none() && matches!(options.order, Order::C),
        Usage,
        "{}: a VLSV file has every level, in its own order, so --level and --order do not apply",
        request.output.display()
    );
    let cropped = request.cropped()?;
    let step_count = cropped.step_count();
    // What is on no mesh has a better reason to be refused.
    ensure!(
        step_count == 1 || cropped.meshes.is_empty(),
        Usage,
        "{}: it has {step_count} steps, and a VLSV file holds one: choose it with --step",
        cropped.name
    );
    let mut step = Dataset::clone(&*cropped.step(0)?);
    // The distributions that settle the order may be outside the region, or be left out.
    let whole = match request.dataset.series {
        Some(_) => &step,
        None => &request.dataset,
    };
    if let Some(order) = TensorOrder::recorded(whole).remove(TensorOrder::ATTRIBUTE) {
        step.attrs.insert(TensorOrder::ATTRIBUTE.into(), order);
    }
    Ok(step)
}

fn wanted_populations<'a>(request: &Request, step: &'a Dataset) -> Result<Vec<&'a Population>> {
    let Some(filter) = request.filter()? else {
        return Ok(Vec::new());
    };
    let is_wanted = |population: &&Population| filter.wants(&distributions_name(&population.name));
    Ok(step.populations.iter().filter(is_wanted).collect())
}

/// No bound is known for a quantity that is computed from lossy values, so the file can state none.
fn warning_of_unknown_errors(step: &Dataset, variables: &[Field]) -> Option<String> {
    let mut records = step.fields.iter().flat_map(|field| &field.meaning.record);
    if records.all(Record::is_lossless) {
        return None;
    }
    let unrecorded: Vec<&str> = variables
        .iter()
        .filter(|field| field.meaning.record.is_none())
        .filter(|field| step.variables().all(|stored| stored != field.name))
        .map(|field| field.name.as_str())
        .collect();
    if unrecorded.is_empty() {
        return None;
    }
    Some(format!(
        "the file records no bound for what is derived from lossy values: {}",
        unrecorded.join(", ")
    ))
}
