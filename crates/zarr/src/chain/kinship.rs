//! What a chain that we wrote says about its making, and which chains can share their chunks.

use serde_json::Value;

use super::Chain;
use crate::{
    codec::{
        interface::{ChunkSpec, DeltaSettings},
        zfp_stream::Framing,
    },
    json::Extension,
};

/// The codecs whose settings are only for writers, since each chunk has its own in a header.
const SELF_DESCRIBING: [&str; 2] = ["blosc", "numcodecs.pcodec"];
const DELTA: &str = "numcodecs.delta";
const SHIFT: &str = "numcodecs.fixedscaleoffset";

impl Chain {
    /// Whether this decodes the chunks of `other` to the same values. Its own may have one more
    /// axis, which comes first and has length 1.
    pub(crate) fn reads_chunks_of(&self, other: &Self) -> bool {
        // A ZFP stream without a header has as many axes as its chunk, whatever their lengths.
        let may_add_axis = !matches!(self.bare_zfp(), Some(Framing::Headerless(_)));
        let adds_axis = may_add_axis
            && self.spec.shape.len() == other.spec.shape.len() + 1
            && self.spec.shape[0] == 1;
        let as_other_sees = |spec: &ChunkSpec| {
            if adds_axis {
                spec.without_first_axis()
            } else {
                spec.clone()
            }
        };

        let filters = self.filters.stages();
        let filters = filters.map(|(filter, spec)| (filter, as_other_sees(spec)));
        let other_filters = other.filters.stages();
        let other_filters = other_filters.map(|(filter, spec)| (filter, spec.clone()));
        as_other_sees(&self.filters.encoded) == other.filters.encoded
            && self.spec.data_type == other.spec.data_type
            && filters.eq(other_filters)
            && self.codecs_for_readers() == other.codecs_for_readers()
    }

    /// The codecs after the filters, with only the settings that a reader needs.
    fn codecs_for_readers(&self) -> Vec<Value> {
        let mut codecs = vec![self.array_codec.to_json(&self.filters.encoded)];
        codecs.extend(self.byte_codecs.iter().map(|codec| codec.to_json()));
        for codec in &mut codecs {
            if SELF_DESCRIBING.contains(&Extension::of(codec).name) {
                codec["configuration"] = Value::Null;
            }
        }
        codecs
    }

    /// The settings that [differences](crate::codec::differences) had, if they made this chain.
    pub(crate) fn delta_settings(&self) -> DeltaSettings {
        let mut settings = DeltaSettings::default();
        for (filter, spec) in self.filters.stages() {
            let filter = Extension::of(&filter);
            match filter.name {
                DELTA => settings.axes.extend(spec.axes.last()),
                SHIFT => {
                    // The filter subtracts its offset.
                    let offset = filter.configuration["offset"].as_f64();
                    settings.shift = offset.map(|offset| -offset);
                }
                _ => {}
            }
        }
        settings
    }
}
