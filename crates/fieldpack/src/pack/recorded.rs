//! The options that a store records, so that what is added to it later is packed alike.
//!
//! They are those that decide its contents, as [settings](crate::options).

use fieldpack_array::{Endian, Order};
use fieldpack_bound::Bound;
use fieldpack_dataset::{Dataset, Record};
use fieldpack_runtime::{Context, Result, bail};
use fieldpack_zarr::{Codec, WriteOptions};

use super::options::PackOptions;
use crate::{
    form::{KnownNames, distributions_name},
    options::Options,
};

/// It marks a store that is laid out to grow.
pub(super) const APPEND: &str = "append";
/// How a bound from a file of bounds begins. It is weaker than one that was given itself.
const FILE_BOUND: &str = "file-bound=";

/// The settings that give the same contents as `options`.
pub(crate) fn settings_of(options: &PackOptions) -> Vec<String> {
    let mut settings = Vec::new();
    if options.bound != Bound::Lossless {
        let terms = options.bound.to_string();
        settings.extend(terms.split(',').map(|term| term.replace(':', "=")));
    }
    for (name, bound) in &options.bounds {
        settings.push(format!("bound={name}={bound}"));
    }
    for (name, bound) in &options.file_bounds {
        settings.push(format!("{FILE_BOUND}{name}={bound}"));
    }
    settings.extend(options.variables.iter().map(|name| format!("var={name}")));
    settings.extend(options.skip.iter().map(|name| format!("skip={name}")));
    for fill in &options.fill_values {
        settings.push(format!("fill-value={fill:e}"));
    }
    for rule in options.all_chunk_rules() {
        settings.push(format!("chunks={rule}"));
    }
    settings.extend(settings_of_writing(&options.write));
    settings
}

fn settings_of_writing(options: &WriteOptions) -> Vec<String> {
    let mut settings = Vec::new();
    if options.codec != Codec::Auto {
        settings.push(format!("codec={}", options.codec.name()));
    }
    match &options.order {
        Order::C => {}
        Order::F => settings.push("order=F".into()),
        Order::Axes(axes) => {
            let axes: Vec<String> = axes.iter().map(usize::to_string).collect();
            settings.push(format!("order={}", axes.join(",")));
        }
    }
    match options.endian {
        Some(Endian::Little) => settings.push("endian=little".into()),
        Some(Endian::Big) => settings.push("endian=big".into()),
        None => {}
    }
    if let Some(sub_byte) = options.sub_byte {
        settings.push(format!("store-as={}", sub_byte.name()));
    }
    if options.no_shards {
        settings.push("no-shards".into());
    }
    settings
}

/// Whether two stores were packed alike, be they laid out to grow or not.
pub(crate) fn are_same_settings(settings: &[String], others: &[String]) -> bool {
    let counts = |setting: &&String| *setting != APPEND;
    settings
        .iter()
        .filter(counts)
        .eq(others.iter().filter(counts))
}

/// The options that recorded `settings` stand for. Names that `dataset` lacks are dropped.
pub(crate) fn options_of(settings: &[String], dataset: &Dataset) -> Result<PackOptions> {
    const WRONG: &str = "the options that the store records are wrong";
    let (from_file, given): (Vec<&String>, Vec<&String>) = settings
        .iter()
        .partition(|setting| setting.starts_with(FILE_BOUND));
    let from_file = from_file
        .iter()
        .map(|setting| setting.replacen(FILE_BOUND, "bound=", 1));
    let mut options = PackOptions::from_settings(given).or_damaged(WRONG)?;
    options.file_bounds = PackOptions::from_settings(from_file)
        .or_damaged(WRONG)?
        .bounds;
    options.append = false;

    let known = KnownNames::of(&[dataset]);
    let is_known = |name: &String| known.matching(name).is_ok();
    options.bounds.retain(|(name, _)| is_known(name));
    options.file_bounds.retain(|(name, _)| is_known(name));
    options.skip.retain(is_known);
    // An empty list would mean all variables.
    if options.variables.iter().any(is_known) {
        options.variables.retain(is_known);
    }
    options
        .chunk_rules
        .retain(|rule| rule.variable.as_ref().is_none_or(is_known));
    Ok(options)
}

/// Refuses `given` options for more steps that are not among those `recorded`.
pub(super) fn expect_among(given: &PackOptions, recorded: &[String]) -> Result<()> {
    let given = settings_of(given);
    let Some(other) = given.iter().find(|setting| !recorded.contains(setting)) else {
        return Ok(());
    };
    let as_option = |setting: &String| format!("--{}", setting.replacen('=', " ", 1));
    let recorded = recorded.iter().filter(|setting| *setting != APPEND);
    let mut recorded = recorded.map(as_option).collect::<Vec<_>>().join(" ");
    if recorded.is_empty() {
        recorded = "no options".into();
    }
    bail!(
        Usage,
        "it was packed with {recorded}, and grows only so: leave out {}",
        as_option(other)
    )
}

/// How a pack treats its dataset, once it is known whether that comes from stores.
pub(super) struct Treatment {
    pub options: PackOptions,
    /// What the new store records.
    pub settings: Vec<String>,
    /// Whether values that are copied keep the record that they have, with no step added to it.
    pub keeps_records: bool,
}

impl Treatment {
    /// Without any options, stores that were packed alike pass on theirs. Their layout is then
    /// kept, and their bounds are not applied again.
    pub(super) fn of(dataset: &Dataset, given: &PackOptions) -> Result<Self> {
        let mut treatment = Self {
            options: given.clone(),
            settings: settings_of(given),
            keeps_records: false,
        };
        if let Some(recorded) = &dataset.packed_with
            && treatment.settings.is_empty()
        {
            let inherited = options_of(recorded, dataset)?;
            treatment.options.write = inherited.write;
            treatment.options.chunks = inherited.chunks;
            treatment.options.chunk_rules = inherited.chunk_rules;
            treatment.settings.clone_from(recorded);
            treatment.settings.retain(|setting| setting != APPEND);
            treatment.keeps_records = true;
        } else if given.bound == Bound::Lossless
            && given.bounds.is_empty()
            && given.file_bounds.is_empty()
        {
            treatment.settings.extend(earlier_bounds(dataset));
        }
        if given.append {
            treatment.settings.push(APPEND.into());
        }
        Ok(treatment)
    }
}

/// A setting for each variable that has been through one bound, which its later steps then get too.
fn earlier_bounds(dataset: &Dataset) -> Vec<String> {
    let setting = |name: &str, record: &Option<Record>| {
        let bound: Bound = record.as_ref()?.settings().parse().ok()?;
        (bound != Bound::Lossless).then(|| format!("bound={name}={bound}"))
    };
    let mut settings = Vec::new();
    for field in &dataset.fields {
        settings.extend(setting(&field.name, &field.meaning.record));
    }
    for population in &dataset.populations {
        settings.extend(setting(
            &distributions_name(&population.name),
            &population.record,
        ));
    }
    settings
}

#[cfg(test)]
mod tests {
    use fieldpack_array::Array;
    use fieldpack_dataset::Field;

    use super::*;

    #[test]
    fn every_option_of_contents_comes_back_from_its_settings() {
        let settings = [
            "rel-value=1e-3",
            "floor=2.5e-1",
            "bound=v=abs:1e0",
            "file-bound=*=lossless",
            "var=v",
            "skip=?",
            "fill-value=-9.99e2",
            "chunks=4,4",
            "chunks=v:x=-1",
            "codec=none",
            "order=1,0",
            "endian=big",
            "store-as=int4",
            "no-shards",
        ];
        let settings = settings.map(String::from);
        let dataset = Dataset::of(
            "input",
            "memory",
            Field::from_array("v", Array::vector(&[0u8])),
        );
        assert_eq!(
            settings_of(&options_of(&settings, &dataset).unwrap()),
            settings
        );

        let without_v = options_of(&settings, &Dataset::default()).unwrap();
        assert!(without_v.bounds.is_empty() && without_v.skip.is_empty());
        assert_eq!(without_v.variables, ["v"]);
    }
}
