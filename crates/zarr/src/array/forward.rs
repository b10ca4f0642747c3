//! Carries out a plan without decoding: threads fetch and check chunks, and the caller gets them.

use std::ops::Range;

use fieldpack_array::{Array, Layout, Region, View};
use fieldpack_dataset::{Coded, Receiver};
use fieldpack_runtime::{Result, parallel};
use fieldpack_zfp::{Decoder, Header};

use super::{ChunkRead, StoredArray};
use crate::codec::{Scratch, without_crc32c, zfp::locate};

/// The decoded bytes that one thread takes at a time.
const BATCH_BYTES: usize = 4 << 20;

enum Part {
    Fill,
    Values(Array),
    Stream {
        bytes: Range<usize>,
        first_block: u64,
        header: Header,
        origin: Vec<usize>,
    },
}

impl StoredArray {
    /// The codecs must be ZFP and checksums.
    pub(super) fn forward_planned(
        &self,
        mut plan: Vec<ChunkRead>,
        region: &Region,
        place: &Layout,
        to: &mut dyn Receiver,
    ) -> Result<()> {
        let chain = &self.metadata.chain;
        let fetch = |chunks: &mut [ChunkRead], (buffer, scratch): &mut (Vec<u8>, Scratch)| {
            let (mut streams, mut parts) = (Vec::new(), Vec::new());
            self.visit(chunks, buffer, |whole, encoded| {
                let part = whole.intersect(region);
                let (place, part) = (
                    place.region(&part.relative_to(region)),
                    part.relative_to(whole),
                );
                let Some(encoded) = encoded else {
                    parts.push((Part::Fill, place));
                    return Ok(());
                };
                let stream = chain
                    .compressors
                    .iter()
                    .try_fold(encoded, |bytes, _| without_crc32c(bytes))?;
                let coded =
                    locate(chain, stream, &part, &place)?.filter(|own| own.origin.len() < 4);
                if let Some(Coded {
                    decoder,
                    origin,
                    place,
                }) = coded
                {
                    let bytes = streams.len()..streams.len() + stream.len();
                    let (first_block, header) = (decoder.first_block(), decoder.header().clone());
                    streams.extend_from_slice(stream);
                    parts.push((
                        Part::Stream {
                            bytes,
                            first_block,
                            header,
                            origin,
                        },
                        place,
                    ));
                } else {
                    let mut values = Array::zeros(chain.data_type, &part.shape)?;
                    chain.decode(encoded, &part, &mut values.view_mut(), scratch)?;
                    parts.push((Part::Values(values), place));
                }
                Ok(())
            })?;
            Ok((streams, parts))
        };
        let count =
            BATCH_BYTES.div_ceil(chain.shape.iter().product::<usize>() * chain.data_type.size());
        parallel::pipeline_with_scratch(plan.chunks_mut(count), fetch, |(streams, parts)| {
            parts.into_iter().try_for_each(|(part, place)| match part {
                Part::Fill => {
                    let everywhere = Layout {
                        strides: vec![0; place.shape.len()],
                        offset: 0,
                        ..place.clone()
                    };
                    to.values(&View::new(&self.metadata.fill, everywhere), &place)
                }
                Part::Values(values) => to.values(&values.view(), &place),
                Part::Stream {
                    bytes,
                    first_block,
                    header,
                    origin,
                } => {
                    let decoder = Decoder::headerless(&streams[bytes], first_block, header);
                    to.stream(Coded {
                        decoder,
                        origin,
                        place,
                    })
                }
            })
        })
    }
}
