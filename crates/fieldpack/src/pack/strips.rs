//! The flat pipeline that encodes the strips of many arrays and steps, and appends them to shards.

use std::{
    collections::{BTreeMap, HashMap, btree_map::Entry},
    sync::Arc,
};

use fieldpack_array::Region;
use fieldpack_bound::Fidelity;
use fieldpack_dataset::Field;
use fieldpack_runtime::{Result, parallel};
use fieldpack_zarr::{ArrayWriter, EncodedStrip, Scratch, Shard, ShardWriter, Written};

use super::job::Output;

/// An array of the plan.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ArrayId {
    pub item: usize,
    /// Among the item's arrays.
    pub array: usize,
}

/// One step of one array.
pub(super) struct Piece<'a> {
    pub id: ArrayId,
    pub writer: Arc<ArrayWriter>,
    pub step: usize,
    pub ends_section: bool,
    pub values: Field,
    pub fidelity: &'a Fidelity,
}

impl Piece<'_> {
    fn has_shards_to_itself(&self) -> bool {
        self.writer.steps_in_shard() == 1
    }

    /// The journal's name for a shard.
    fn entry(&self, place: &[usize]) -> String {
        format!("shard {} {place:?}", self.writer.path())
    }
}

/// Something to do for a piece. A strip is a region until a thread has encoded it.
enum Task<Strip = Region> {
    Append {
        shard: Vec<usize>,
        strip: Strip,
    },
    /// An interrupted run has written this shard, which holds so many bytes of values.
    Recall {
        shard: Vec<usize>,
        raw_bytes: u64,
    },
    /// The array's open shards are complete.
    Close,
}

impl Task {
    /// Does the part that any thread can.
    fn encoded(
        self,
        piece: &Piece,
        output: Output,
        scratch: &mut Scratch,
    ) -> Result<Task<EncodedStrip>> {
        let Piece {
            writer,
            values,
            fidelity,
            ..
        } = piece;
        Ok(match self {
            Self::Append { shard, strip } => {
                let strip = writer.encode(&strip, values, fidelity, output.destination, scratch)?;
                Task::Append { shard, strip }
            }
            Self::Recall { shard, raw_bytes } => Task::Recall { shard, raw_bytes },
            Self::Close => Task::Close,
        })
    }
}

/// The shards that are under way, which may span steps, and what has been written so far.
pub(super) struct OpenShards<'a> {
    output: Output<'a>,
    open: HashMap<ArrayId, BTreeMap<Vec<usize>, ShardWriter<'a>>>,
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

    /// Each array's pieces must come in the order of their steps.
    pub(super) fn write(
        &mut self,
        pieces: &[Piece],
        progress: &mut dyn FnMut(u64) -> Result<()>,
    ) -> Result<()> {
        let output = self.output;
        let mut tasks = Vec::new();
        for piece in pieces {
            tasks.push(tasks_of(piece, output)?.map(move |task| (piece, task)));
        }
        parallel::pipeline_with_scratch(
            tasks.into_iter().flatten(),
            |(piece, task), scratch: &mut Scratch| {
                Ok((piece, task.encoded(piece, output, scratch)?))
            },
            |(piece, task)| match task {
                Task::Append { shard, strip } => {
                    self.append(piece, shard, &strip)?;
                    progress(strip.raw_bytes)
                }
                Task::Recall { shard, raw_bytes } => {
                    let written = output
                        .journal
                        .get(&piece.entry(&shard))?
                        .unwrap_or_default();
                    self.written.entry(piece.id).or_default().merge(&written);
                    progress(raw_bytes)
                }
                Task::Close => self.close(piece),
            },
        )
    }

    fn append(&mut self, piece: &Piece, place: Vec<usize>, strip: &EncodedStrip) -> Result<()> {
        let shard = match self.open.entry(piece.id).or_default().entry(place) {
            Entry::Occupied(open) => open.into_mut(),
            Entry::Vacant(new) => {
                let shard = ShardWriter::begin(&piece.writer, new.key(), self.output.destination)?;
                new.insert(shard)
            }
        };
        shard.append(&piece.writer, strip)
    }

    fn close(&mut self, piece: &Piece) -> Result<()> {
        for (place, shard) in self.open.remove(&piece.id).unwrap_or_default() {
            let written = shard.finish()?;
            if piece.has_shards_to_itself() {
                self.output
                    .journal
                    .put_for_later(&piece.entry(&place), &written)?;
            }
            self.written.entry(piece.id).or_default().merge(&written);
        }
        Ok(())
    }

    pub(super) fn into_written(self) -> HashMap<ArrayId, Written> {
        self.written
    }
}

/// The tasks of one piece. They are made shard by shard as they are needed, since an array may have
/// millions.
fn tasks_of<'a>(
    piece: &'a Piece,
    output: Output<'a>,
) -> Result<impl Iterator<Item = Task> + Send + 'a> {
    let of_shard = move |Shard { place, strips }: Shard| {
        if output.journal.has(&piece.entry(&place)) {
            let values: usize = strips.iter().map(Region::len).sum();
            let raw_bytes = (values * piece.values.data_type().size()) as u64;
            return vec![Task::Recall {
                shard: place,
                raw_bytes,
            }];
        }
        let append = |strip| Task::Append {
            shard: place.clone(),
            strip,
        };
        let close = piece.has_shards_to_itself().then_some(Task::Close);
        strips.into_iter().map(append).chain(close).collect()
    };
    let ends_shards = (piece.step + 1).is_multiple_of(piece.writer.steps_in_shard());
    let close = (ends_shards || piece.ends_section).then_some(Task::Close);
    Ok(piece
        .writer
        .shards(piece.step, &piece.values)?
        .flat_map(of_shard)
        .chain(close))
}
