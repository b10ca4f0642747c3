//! The target for what people write: options, regions, units of time, and files of bounds and seeds.

use fieldpack::{
    Array, Crop, Dataset, Field, PackOptions, Result, bounds_file,
    options::{Options, ValueKind},
    support::{Calendar, TimeUnits, bail, ensure},
    trace::{self, Kind},
};

use crate::{
    exercise::{pack_and_verify, read_steps, try_all},
    scratch::{self, StoreFormat},
};

/// A line that names a kind of text, and then such a text.
pub fn texts(bytes: &[u8]) -> Result<()> {
    let mut parts = bytes.splitn(2, |&byte| byte == b'\n');
    let kind = parts.next().unwrap_or_default();
    let content = parts.next().unwrap_or_default();
    let text = String::from_utf8_lossy(content);
    match kind {
        b"bounds" => file_of_bounds(content),
        b"pack" => options_of_pack(&text),
        b"region" => region(&text),
        b"seeds" => file_of_seeds(content),
        b"time" => units_of_time(&text),
        _ => bail!(Usage, "there is no such kind of text"),
    }
}

/// Each bound must come back from its own text, which is how a store records it.
fn file_of_bounds(content: &[u8]) -> Result<()> {
    for (_name, bound) in bounds_file::read(scratch::file("bounds.toml", content)?)? {
        assert_eq!(bound.to_string().parse(), Ok(bound));
    }
    Ok(())
}

/// A setting on each line. Whatever options `pack` accepts, its store must keep their bound.
fn options_of_pack(text: &str) -> Result<()> {
    ensure!(!may_name_a_file(text), Usage, "a setting may name a file");
    let options = PackOptions::from_settings(text.lines())?;
    for rule in &options.chunk_rules {
        assert_eq!(rule.to_string().parse().as_ref(), Ok(rule));
    }

    let values: Vec<f32> = (0..60_u8).map(|index| f32::from(index).tan()).collect();
    let array = Array::of(&values, &[3, 4, 5])?;
    let field = Field::from_array("tas", array).with_dims(["time", "lat", "lon"]);
    pack_and_verify(&Dataset::of("map", "memory", field), options)
}

/// No input may lead to a file outside the scratch folder.
fn may_name_a_file(settings: &str) -> bool {
    let settings = settings.replace('_', "-");
    PackOptions::DECLARED
        .iter()
        .any(|option| matches!(option.kind, ValueKind::Path) && settings.contains(option.name))
}

thread_local! {
    /// Between them, they have every kind of mesh.
    static DATASETS: [Dataset; 3] = ["refined", "series", "vdf"].map(|name| {
        fieldpack::open(scratch::store_path("texts", name, StoreFormat::Current)).unwrap()
    });
}

/// The first byte chooses the dataset that the region is cut from.
fn region(text: &str) -> Result<()> {
    let mut characters = text.chars();
    let choice = characters.next().unwrap_or_default() as usize;
    let region: Crop = characters.as_str().parse()?;
    let part = DATASETS.with(|all| fieldpack::crop(&all[choice % all.len()], &region))?;
    read_steps(&part)
}

/// A file of seeds must also do as a track, with the same finite positions.
fn file_of_seeds(content: &[u8]) -> Result<()> {
    let path = scratch::file("seeds.csv", content)?;
    let track = trace::read_track(&path);
    if let Ok(seeds) = trace::read_seeds(&path, Kind::Particles) {
        assert_eq!(Ok(seeds), track);
    }
    for point in track? {
        assert!(point.position.into_iter().all(f64::is_finite));
    }
    Ok(())
}

/// A calendar's name, and then units on each line. They must have units in common, which come back
/// from their own text.
fn units_of_time(text: &str) -> Result<()> {
    let mut lines = text.lines();
    let Some(calendar) = Calendar::named(lines.next()) else {
        bail!(Usage, "there is no such calendar");
    };
    let mut all = Vec::new();
    try_all(lines, |line| {
        let Some(units) = TimeUnits::parse(line, calendar) else {
            bail!(Usage, "these are no units of time");
        };
        all.push(units);
        Ok(())
    })?;

    for units in &all {
        let common = TimeUnits::common_to(&all).unwrap();
        assert!(units.conversion_to(&common).offset >= 0.0);
        assert_eq!(
            TimeUnits::parse(&common.to_string(), calendar),
            Some(common)
        );
    }
    Ok(())
}
