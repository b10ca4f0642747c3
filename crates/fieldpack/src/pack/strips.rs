//! Encodes the strips of many arrays and steps in one flat pipeline, and appends them to shards.
//!
//! A *strip* is a box of whole chunks of one shard. The work of a wave is one long sequence of
//! [`Task`]s. Threads read and encode the strips in any order, and the caller's thread then does
//! the tasks in their fixed order. So the store does not depend on the threads.

use std::collections::{BTreeMap, HashMap, btree_map::Entry};

use fieldpack_array::Region;
use fieldpack_bound::Fidelity;
use fieldpack_dataset::Field;
use fieldpack_runtime::{Result, parallel};
use fieldpack_zarr::{
    ArrayWriter, Destination, EncodedStrip, Journal, Scratch, Shard, ShardWriter, Written,
};

use super::output::{Output, entry};
use crate::waves::AddProgress;

/// An array of the plan.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ArrayId {
    /// The index of its field in the plan.
    pub field: usize,
    /// Its index among that field's arrays.
    pub array: usize,
}

/// The index of a shard in its array's grid of shards.
type ShardIndex = Vec<usize>;

/// One step of one array, ready to be encoded.
pub(super) struct ArrayStep<'a> {
    pub id: ArrayId,
    pub writer: &'a ArrayWriter,
    pub step_index: usize,
    pub ends_section: bool,
    pub values: Field,
    pub fidelity: &'a Fidelity,
}

/// Something to do for one step of one array. A strip is a [`Region`] until a thread has made it an
/// [`EncodedStrip`].
struct Task<'a, Strip> {
    array: &'a ArrayStep<'a>,
    action: Action<Strip>,
}

enum Action<Strip> {
    Append {
        shard: ShardIndex,
        strip: Strip,
    },
    /// Counts a shard that an interrupted run has written, and that holds so many bytes of values.
    Recall {
        shard: ShardIndex,
        raw_bytes: u64,
    },
    /// Completes all open shards of the array.
    Close,
}

impl ArrayStep<'_> {
    /// Whether no other step shares its shards. Each is then closed as soon as it is written, and
    /// noted in the journal. Shards that span steps are resumed only with their whole section.
    fn has_shards_to_itself(&self) -> bool {
        self.writer.steps_in_shard() == 1
    }

    /// Whether no later step has anything for its shards.
    fn ends_its_shards(&self) -> bool {
        self.ends_section || (self.step_index + 1).is_multiple_of(self.writer.steps_in_shard())
    }

    fn shard_entry(&self, shard: &[usize]) -> String {
        entry::shard(self.writer.path(), shard)
    }

    /// Its tasks are made shard by shard as they are needed, since an array may have millions.
    fn tasks<'a>(
        &'a self,
        journal: &'a Journal,
    ) -> Result<impl Iterator<Item = Task<'a, Region>> + Send> {
        let shards = self.writer.shards(self.step_index, &self.values)?;
        let last_action = self.ends_its_shards().then_some(Action::Close);
        let actions = shards
            .flat_map(|shard| self.actions_for(shard, journal))
            .chain(last_action);
        Ok(actions.map(|action| Task {
            array: self,
            action,
        }))
    }

    fn actions_for(&self, shard: Shard, journal: &Journal) -> Vec<Action<Region>> {
        if journal.has(&self.shard_entry(&shard.place)) {
            let value_count: usize = shard.strips.iter().map(Region::len).sum();
            return vec![Action::Recall {
                shard: shard.place,
                raw_bytes: (value_count * self.values.data_type().size()) as u64,
            }];
        }
        let mut actions = Vec::with_capacity(shard.strips.len() + 1);
        for strip in shard.strips {
            actions.push(Action::Append {
                shard: shard.place.clone(),
                strip,
            });
        }
        if self.has_shards_to_itself() {
            actions.push(Action::Close);
        }
        actions
    }
}

impl<'a> Task<'a, Region> {
    /// Does the part of the task that any thread can.
    fn encode(
        self,
        destination: &dyn Destination,
        scratch: &mut Scratch,
    ) -> Result<Task<'a, EncodedStrip>> {
        let ArrayStep {
            writer,
            values,
            fidelity,
            ..
        } = self.array;
        let action = match self.action {
            Action::Append { shard, strip } => Action::Append {
                shard,
                strip: writer.encode(&strip, values, fidelity, destination, scratch)?,
            },
            Action::Recall { shard, raw_bytes } => Action::Recall { shard, raw_bytes },
            Action::Close => Action::Close,
        };
        Ok(Task {
            array: self.array,
            action,
        })
    }
}

/// The shards of a section that are under way, and what has been written to the finished ones.
pub(super) struct OpenShards<'a> {
    output: Output<'a>,
    open: HashMap<ArrayId, BTreeMap<ShardIndex, ShardWriter<'a>>>,
    written: HashMap<ArrayId, Written>,
}

impl<'a> OpenShards<'a> {
    pub(super) fn new(output: Output<'a>) -> Self {
        Self {
            output,
            open: HashMap::new(),
            written: HashMap::new(),
        }
    }

    /// Encodes and appends all of `arrays`. The steps of each array must come in their order.
    pub(super) fn write(&mut self, arrays: &[ArrayStep], progress: AddProgress) -> Result<()> {
        let Output {
            destination,
            journal,
        } = self.output;
        let mut tasks = Vec::new();
        for array in arrays {
            tasks.push(array.tasks(journal)?);
        }
        parallel::pipeline_with_scratch(
            tasks.into_iter().flatten(),
            |task, scratch| task.encode(destination, scratch),
            |task| self.complete(task, progress),
        )
    }

    /// What has been written of each array, once all shards are closed.
    pub(super) fn into_written(self) -> HashMap<ArrayId, Written> {
        self.written
    }

    /// Does the part of a task that must be done in order.
    fn complete(&mut self, task: Task<EncodedStrip>, progress: AddProgress) -> Result<()> {
        match task.action {
            Action::Append { shard, strip } => {
                self.append(task.array, shard, &strip)?;
                progress(strip.raw_bytes)
            }
            Action::Recall { shard, raw_bytes } => {
                let written = self.output.journal.get(&task.array.shard_entry(&shard))?;
                self.add_written(task.array, &written.unwrap_or_default());
                progress(raw_bytes)
            }
            Action::Close => self.close(task.array),
        }
    }

    fn append(&mut self, array: &ArrayStep, index: ShardIndex, strip: &EncodedStrip) -> Result<()> {
        let shard = match self.open.entry(array.id).or_default().entry(index) {
            Entry::Occupied(open) => open.into_mut(),
            Entry::Vacant(new) => {
                let shard = ShardWriter::begin(array.writer, new.key(), self.output.destination)?;
                new.insert(shard)
            }
        };
        shard.append(array.writer, strip)
    }

    fn close(&mut self, array: &ArrayStep) -> Result<()> {
        for (index, shard) in self.open.remove(&array.id).unwrap_or_default() {
            let written = shard.finish()?;
            if array.has_shards_to_itself() {
                self.output
                    .journal
                    .put_for_later(&array.shard_entry(&index), &written)?;
            }
            self.add_written(array, &written);
        }
        Ok(())
    }

    fn add_written(&mut self, array: &ArrayStep, written: &Written) {
        self.written.entry(array.id).or_default().merge(written);
    }
}
