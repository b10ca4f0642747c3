//! The first piece of each block's code.

use crate::{
    kernel::lead::Lead,
    simd::{Double, Vector},
};

/// Each block's header and lead, and the state in which they leave its coder.
pub(in crate::kernel) struct Opening<V> {
    pub code: Double<V>,
    pub length: V,
    /// The number of significant coefficients, which is 0 or 1.
    pub significant: V,
    pub planes_left: V,
}

impl<V: Vector> Opening<V> {
    /// The opening of blocks that code `precision` planes, those of the lead included.
    #[inline(always)]
    pub(in crate::kernel) fn new(
        header: V,
        header_length: V,
        lead: &Lead<V>,
        precision: V,
    ) -> Self {
        debug_assert!(header_length.all_within(V::BITS - 1));
        let lead_code = lead.code();
        Self {
            code: Double {
                low: header | (lead_code << header_length),
                high: V::funnel_shl(lead_code, V::zero(), header_length),
            },
            length: header_length + lead.length,
            significant: lead.significant,
            planes_left: precision - lead.planes,
        }
    }
}
