//! What files have in common once they are joined, and how each is made to fit that.

use fieldpack_dataset::{Attributes, Dataset, Field, Role, SourceFile, ValidRange};
use fieldpack_runtime::{Error, Result, error};

use super::{
    attributes::{all_attributes, rebase},
    constants::have_same_values,
    time_axis::TimeAxis,
};
use crate::open::overview::{Overview, Summary};

/// A first look at the files, in their order.
pub(in crate::open) struct Survey {
    axis: TimeAxis,
    overview: Overview,
    /// It has the attributes of the root and of all groups.
    outline: Option<Dataset>,
}

/// The dataset that each file is a part of, without its values.
pub(in crate::open) struct Template {
    /// It has the names that the first file has.
    pub axis: TimeAxis,
    pub summary: Summary,
    /// Its fields are the summary's examples.
    outline: Dataset,
    attributes: Attributes,
}

impl Survey {
    pub(in crate::open) fn new(axis: TimeAxis) -> Self {
        Self {
            overview: Overview::new(Some(&axis.dim)),
            axis,
            outline: None,
        }
    }

    /// Adds the next `file`, which has this time `axis`.
    pub(in crate::open) fn add(&mut self, file: &Dataset, axis: &TimeAxis) -> Result<()> {
        let file = axis.rename_as(&self.axis, file.clone())?;
        self.overview.add(&file, &file);
        let outline = self.outline.get_or_insert_with(|| file.clone());
        for (path, attrs) in file.groups {
            outline.groups.entry(path).or_insert(attrs);
        }
        Ok(())
    }

    pub(in crate::open) fn finish(self) -> Result<Template> {
        let mut summary = self.overview.finish()?;
        for (name, example) in &mut summary.examples {
            if summary.agreement.changing_ranges.contains(name) {
                let warnings = &mut summary.agreement.warnings;
                *example = without_valid_range(example, warnings);
            }
        }
        let mut outline = self.outline.unwrap_or_default();
        outline.fields = summary.examples.values().cloned().collect();
        Ok(Template {
            axis: self.axis,
            summary,
            attributes: all_attributes(&outline),
            outline,
        })
    }
}

/// No one range holds for the whole variable, and no error may cross that of any file. So it takes
/// no shared bound.
fn without_valid_range(field: &Field, warnings: &mut Vec<String>) -> Field {
    let mut field = field.clone();
    for name in ValidRange::ATTRIBUTES {
        field = field.without_attr(name);
    }
    if field.data_type().is_float() && matches!(field.meaning.role, Role::Data | Role::Decoded) {
        field.meaning.role = Role::Decoded;
        warnings.push(format!(
            "{}: its valid range differs between the files, so it has none, and NaN where a file's \
             values are invalid: the others are kept exact unless --bound names it",
            field.name
        ));
    }
    field
}

impl Template {
    /// The attributes, groups and variables of all files. Only the variables without a time axis
    /// have their right values.
    pub(super) fn outline(&self) -> Dataset {
        self.outline.clone()
    }

    /// `file`, whose time axis is `axis`, as a part of the whole. It has the names, types and
    /// attributes of that, and missing values in the variables along time that it lacks.
    pub(in crate::open) fn conform(&self, file: &Dataset, axis: &TimeAxis) -> Result<Dataset> {
        let renamed = axis.rename_as(&self.axis, file.clone())?;
        let mut part = self.summary.agreement.apply(renamed)?;
        let mut fields = Vec::new();
        for (name, example) in &self.summary.examples {
            if let Ok(field) = part.field(name) {
                let mut described = field.clone().described_as(example);
                described.meaning.record = field.meaning.record;
                described.inputs = field.inputs;
                fields.push(described);
            } else if let Some(time_axis) = example.axis_named(&self.axis.dim) {
                let mut shape = example.shape().to_vec();
                shape[time_axis] = axis.length;
                fields.push(example.as_missing(&shape, None)?);
            }
        }
        part.fields = fields;
        part.attrs.clone_from(&self.outline.attrs);
        part.groups.clone_from(&self.outline.groups);
        part.sources = self.sources_of(file, axis);
        Ok(part)
    }

    /// The files that the steps of `file` first came from, each with its own attributes.
    fn sources_of(&self, file: &Dataset, axis: &TimeAxis) -> Vec<SourceFile> {
        let mut sources = file.sources.clone();
        let step_count: Option<usize> = sources.iter().map(|source| source.steps).sum();
        if step_count != Some(axis.length) || sources.is_empty() {
            sources.resize(1, SourceFile::default());
            sources[0].steps = Some(axis.length);
        }
        rebase(&mut sources, &all_attributes(file), &self.attributes);
        sources
    }

    /// The variables without a time axis in which `part` differs from the first file that has
    /// them, with the error for each.
    pub(in crate::open) fn conflicts_in(&self, part: &Dataset) -> Result<Vec<(String, Error)>> {
        let mut conflicts = Vec::new();
        for field in &part.fields {
            let name = &field.name;
            let example = &self.summary.examples[name];
            if field.axis_named(&self.axis.dim).is_none() && !have_same_values(field, example)? {
                let cause = error!(
                    Damaged,
                    "{}: {name} has no time axis, but other values than in {}",
                    part.name,
                    self.summary.first_holder(name)
                );
                conflicts.push((name.clone(), cause));
            }
        }
        Ok(conflicts)
    }
}
