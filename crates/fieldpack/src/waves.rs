//! How `pack` and `verify` share the work on many steps and variables among threads.
//!
//! Steps are opened a *batch* at a time. Their variables are then cut into *waves*. Each stage of
//! the work, such as loading, surveying or encoding, is one flat pipeline over all the pieces of a
//! wave. So a thousand small variables keep the threads as busy as one large one, and memory holds
//! only one wave.

use std::ops::Range;

use fieldpack_array::{Array, Region, tile_shape};
use fieldpack_bound::{Magnitudes, survey_components};
use fieldpack_dataset::{
    Field, Placement,
    markers::{Ordinary, Survey},
};
use fieldpack_runtime::{Result, parallel};

/// The most that is held in memory, for each thread and for all. A wave has at least one variable.
const HELD_FOR_EACH_THREAD: u64 = 16 << 20;
const MOST_HELD: u64 = 512 << 20;
/// A wave that is read twice is read from the system's cache the second time, if it is this small.
const MOST_STREAMED: u64 = 1 << 30;
/// A variable in a source's own chunks is held up to this size, since those are costly to decode.
const MOST_HELD_OF_CHUNKS: u64 = 64 << 20;
/// A source that fetches at least so many values together counts as chunked.
const SMALLEST_CHUNK: usize = 4096;
const SURVEY_TILE_BYTES: usize = 512 << 10;

/// `steps` in batches, whose files are open together.
pub(crate) fn batches(steps: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let length = (4 * parallel::threads()).min(32);
    steps
        .clone()
        .step_by(length)
        .map(move |start| start..steps.end.min(start + length))
}

/// Whether to load `field` into memory, so that its source is read once.
///
/// A refined variable is in no useful order in its file, so each piece of it needs all its bytes.
pub(crate) fn is_worth_holding(field: &Field, is_read_twice: bool) -> bool {
    if matches!(field.placement(), Placement::Refined(_)) {
        return field.stored_size() <= MOST_HELD;
    }
    is_read_twice && is_chunked(field) && field.stored_size() <= MOST_HELD_OF_CHUNKS
}

/// What one variable of one step adds to a wave.
#[derive(Clone, Copy, Default)]
pub(crate) struct Weight {
    pub held: u64,
    pub streamed: u64,
}

impl Weight {
    /// That of a field that is loaded into memory, or else read piece by piece.
    pub(crate) fn of(field: &Field, is_held: bool) -> Self {
        if is_held {
            Self {
                held: field.stored_size(),
                streamed: 0,
            }
        } else {
            Self {
                held: field.size_of_kept_granules(),
                streamed: field.stored_size(),
            }
        }
    }
}

/// Cuts `units` into waves, in order.
pub(crate) fn cut<Unit>(units: Vec<Unit>, weigh: impl Fn(&Unit) -> Weight) -> Vec<Vec<Unit>> {
    let most_held = MOST_HELD.min(HELD_FOR_EACH_THREAD * parallel::threads() as u64);
    let mut waves: Vec<Vec<Unit>> = Vec::new();
    let mut total = Weight::default();
    for unit in units {
        let weight = weigh(&unit);
        total.held += weight.held;
        total.streamed += weight.streamed;
        match waves.last_mut() {
            Some(wave) if total.held <= most_held && total.streamed <= MOST_STREAMED => {
                wave.push(unit);
            }
            _ => {
                waves.push(vec![unit]);
                total = weight;
            }
        }
    }
    waves
}

/// Values to look through, and which of them are known to be ordinary.
#[derive(Clone, Copy)]
pub(crate) struct Surveyed<'a> {
    pub values: &'a Field,
    pub declared: &'a Ordinary,
}

/// Reads all of each field, and returns the survey of each of its components.
pub(crate) fn survey(
    fields: &[Surveyed],
    progress: &mut dyn FnMut(u64) -> Result<()>,
) -> Result<Vec<Vec<Survey>>> {
    let mut surveys = Vec::new();
    let mut tiles = Vec::new();
    for (index, field) in fields.iter().enumerate() {
        surveys.push(vec![Survey::default(); field.values.components()]);
        tiles.push(
            field
                .values
                .tiles(SURVEY_TILE_BYTES)?
                .map(move |tile| (index, tile)),
        );
    }
    let read = |(index, tile): (usize, Region), buffer: &mut Array| {
        let Surveyed { values, declared } = fields[index];
        let found = survey_components(values, &tile, declared, buffer)?;
        Ok((index, tile, found))
    };
    parallel::pipeline_with_scratch(tiles.into_iter().flatten(), read, |(index, tile, found)| {
        let values = fields[index].values;
        for (component, survey) in values.components_in(&tile).zip(&found) {
            surveys[index][component].merge(survey);
        }
        progress((tile.len() * values.data_type().size()) as u64)
    })?;
    Ok(surveys)
}

/// Reads all of each field, and counts the magnitudes of its values.
pub(crate) fn count_magnitudes(
    fields: &[Surveyed],
    progress: &mut dyn FnMut(u64) -> Result<()>,
) -> Result<Vec<Magnitudes>> {
    let mut tiles = Vec::new();
    for (index, field) in fields.iter().enumerate() {
        tiles.push(
            field
                .values
                .tiles(SURVEY_TILE_BYTES)?
                .map(move |tile| (index, tile)),
        );
    }
    let count = |(index, tile): (usize, Region), buffer: &mut Array| {
        let Surveyed { values, declared } = fields[index];
        values.read_reusing(&tile, buffer)?;
        let mut found = Magnitudes::default();
        found.count(buffer, &with_own_markers(buffer, declared));
        Ok((index, found, buffer.bytes().len() as u64))
    };
    let mut magnitudes = vec![Magnitudes::default(); fields.len()];
    parallel::pipeline_with_scratch(
        tiles.into_iter().flatten(),
        count,
        |(index, found, bytes)| {
            magnitudes[index].merge(&found);
            progress(bytes)
        },
    )?;
    Ok(magnitudes)
}

/// The magnitudes of values from all over a field.
pub(crate) fn sample(Surveyed { values, declared }: Surveyed) -> Result<Magnitudes> {
    const PLACES: usize = 32;
    const VALUES_AT_A_PLACE: usize = 1024;
    /// Each place costs a source in chunks a whole chunk.
    const PLACES_IN_CHUNKS: usize = 8;
    let tiling = values.tiling();
    let tile = tile_shape(
        &tiling.granule,
        values.shape(),
        &tiling.axes,
        VALUES_AT_A_PLACE,
    );
    let places = if is_chunked(values) {
        PLACES_IN_CHUNKS
    } else {
        PLACES
    };
    let mut magnitudes = Magnitudes::default();
    let mut buffer = Array::default();
    for region in Region::whole(values.shape()).spread_tiles(&tile, places) {
        values.read_reusing(&region, &mut buffer)?;
        magnitudes.sample(&buffer, &with_own_markers(&buffer, declared));
    }
    Ok(magnitudes)
}

/// Adds the undeclared markers of `values`, which may be most of them.
fn with_own_markers(values: &Array, declared: &Ordinary) -> Ordinary {
    let mut ordinary = declared.clone();
    ordinary
        .exclude(&fieldpack_bound::survey(values.data_type(), values.bytes(), declared).markers());
    ordinary
}

fn is_chunked(field: &Field) -> bool {
    field.tiling().granule.iter().product::<usize>() >= SMALLEST_CHUNK
}
