//! A population as four flat arrays: its cells, their numbers of blocks, and the blocks' IDs and
//! values, cell after cell.

use std::sync::{Arc, Mutex, PoisonError};

use fieldpack_array::{Array, DataType, Region, Selection, Slice, View, ViewMut};
use fieldpack_dataset::{Blocks, Field, Population, Source, Vdf, VdfSource};
use fieldpack_runtime::{Lazy, Result, ensure};

pub(super) const ARRAYS: [&str; 4] = ["cell_id", "block_count", "block_id", "values"];
/// A distribution can span many strips, which several threads are at.
const RECENT: usize = 4;

/// Where each cell's blocks begin, and after those their total.
fn starts(counts: impl Iterator<Item = Result<usize>>) -> Result<Vec<usize>> {
    let mut starts = vec![0usize];
    for count in counts {
        starts.push(starts[starts.len() - 1].saturating_add(count?));
    }
    Ok(starts)
}

/// The array `ARRAYS[which]`.
pub(super) fn flatten(population: &Population, which: usize) -> Result<Field> {
    if ARRAYS[which] == "values"
        && let Some(values) = population.source.flat_values()?
    {
        return Ok(as_values(values, population));
    }
    let (name, cells, width) = (
        ARRAYS[which],
        population.cells()?,
        population.mesh.block_width,
    );
    let starts = starts((0..cells.len()).map(|record| population.source.block_count(record)))?;
    let total = starts[cells.len()];
    let counts: Vec<u32> = starts
        .array_windows()
        .map(|[start, end]| (end - start) as u32)
        .collect();
    let flat = Flat {
        population: population.clone(),
        starts,
        recent: Mutex::default(),
    };
    Ok(match which {
        0 => Field::from_array(name, Array::vector(cells)).with_dims(["cell"]),
        1 => Field::from_array(name, Array::vector(&counts)).with_dims(["cell"]),
        2 => Field::new(name, DataType::U32, &[total], flat).with_dims(["block"]),
        _ => {
            let shape = [total, width, width, width];
            as_values(
                Field::new(name, population.data_type, &shape, flat),
                population,
            )
        }
    })
}

fn as_values(mut values: Field, population: &Population) -> Field {
    values.name = super::distributions_name(&population.name);
    values = values.undescribed();
    values.meaning.record.clone_from(&population.record);
    values
        .with_dims(["block", "k", "j", "i"])
        .with_attr("units", "s^3/m^6")
}

struct Flat {
    population: Population,
    starts: Vec<usize>,
    recent: Mutex<Vec<(usize, Vdf)>>,
}

impl Flat {
    fn vdf(&self, record: usize) -> Result<Vdf> {
        let recent = || self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, vdf)) = recent().iter().find(|entry| entry.0 == record) {
            return Ok(vdf.clone());
        }
        let (vdf, mut recent) = (
            self.population.vdf(self.population.cells()?[record])?,
            recent(),
        );
        recent.insert(0, (record, vdf.clone()));
        recent.truncate(RECENT);
        Ok(vdf)
    }
}

impl Source for Flat {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let first = self
            .starts
            .partition_point(|&start| start <= region.start[0])
            - 1;
        for record in (first..self.starts.len() - 1)
            .take_while(|&record| self.starts[record] < region.range(0).end)
        {
            let (start, end) = (self.starts[record], self.starts[record + 1]);
            let part = region.clone().with_range(0, start..end).intersect(region);
            let mut output = output.region(&part.relative_to(region));
            let own = part
                .clone()
                .with_range(0, part.start[0] - start..part.range(0).end - start);
            if region.shape.len() == 1 {
                let mut ids = self.population.source.block_ids(record)?;
                ids.sort_unstable();
                output.copy_from(&View::of(&ids, &[end - start])?.region(&own));
            } else {
                output.copy_from(&self.vdf(record)?.blocks.values.view().region(&own));
            }
        }
        Ok(())
    }
}

/// The inverse of [`flatten`]. In a series the arrays are as long as their longest step.
pub(super) struct Stored {
    pub arrays: [Field; 4],
    pub cell_count: usize,
    pub index: Lazy<(Vec<u64>, Vec<usize>)>,
}

impl Stored {
    pub(super) fn checked(self, block_width: usize) -> Result<Arc<Self>> {
        let [cells, counts, ids, values] = &self.arrays;
        let blocks = values.shape().first().copied().unwrap_or(0);
        let sound = [cells, counts, ids].map(Field::data_type)
            == [DataType::U64, DataType::U32, DataType::U32]
            && values.data_type().is_float()
            && (cells.shape(), ids.shape()) == (counts.shape(), &[blocks][..])
            && matches!(cells.shape(), &[length] if length >= self.cell_count)
            && values.shape() == [blocks, block_width, block_width, block_width];
        ensure!(sound, Damaged, "the arrays of {} do not agree", values.name);
        Ok(Arc::new(self))
    }

    fn index(&self) -> Result<&(Vec<u64>, Vec<usize>)> {
        self.index.get_or_make(|| {
            let [cells, counts] =
                [0, 1].map(|which| self.arrays[which].read(&Region::whole(&[self.cell_count])));
            let (cells, counts) = (cells?.values::<u64>().to_vec(), counts?);
            let starts = starts(
                counts
                    .values::<u32>()
                    .iter()
                    .map(|&count| Ok(count as usize)),
            )?;
            let sound = cells.is_sorted_by(|a, b| a < b)
                && starts[cells.len()] <= self.arrays[2].shape()[0];
            ensure!(
                sound,
                Damaged,
                "the arrays of {} do not agree",
                self.arrays[3].name
            );
            Ok((cells, starts))
        })
    }

    fn rows(&self, which: usize, record: usize) -> Result<Array> {
        let (array, starts) = (&self.arrays[which], &self.index()?.1);
        array.read(&Region::whole(array.shape()).with_range(0, starts[record]..starts[record + 1]))
    }
}

impl VdfSource for Stored {
    fn cells(&self) -> Result<&[u64]> {
        Ok(&self.index()?.0)
    }

    fn block_count(&self, record: usize) -> Result<usize> {
        self.index()
            .map(|(_, starts)| starts[record + 1] - starts[record])
    }

    fn read(&self, record: usize) -> Result<Blocks> {
        Ok(Blocks {
            ids: self.block_ids(record)?,
            values: self.rows(3, record)?,
        })
    }

    fn flat_values(&self) -> Result<Option<Field>> {
        let blocks = self.index()?.1[self.cell_count];
        let used = Slice::Range(None, Some(blocks as isize), None);
        self.arrays[3].select(&Selection(vec![used])).map(Some)
    }

    fn block_ids(&self, record: usize) -> Result<Vec<u32>> {
        Ok(self.rows(2, record)?.values().to_vec())
    }
}
