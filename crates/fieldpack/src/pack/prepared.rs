//! Lets other processes encode parts of a step that is to be appended.
//!
//! They get a [`ChunkPlan`] for each variable, and the append then takes a [`PreparedField`].

use std::{collections::BTreeMap, sync::Arc};

use fieldpack_bound::Fidelity;
use fieldpack_dataset::Field;
use fieldpack_runtime::Result;
use fieldpack_zarr::{ArrayLayout, Findings, PreparedChunks, WriteOptions};
use serde::{Deserialize, Serialize};

use super::{job::Job, layout::JobArray, options::PackOptions, recorded::settings_of};
use crate::{
    options::Options,
    waves::scan::{self, Scanned},
};

/// All that it takes to encode a variable's chunks for a store, without opening that.
#[derive(Serialize, Deserialize)]
pub(crate) struct ChunkPlan {
    pub layout: ArrayLayout,
    pub fidelity: Fidelity,
    /// The options that decide the form of a chunk, as settings.
    settings: Vec<String>,
    /// Whether the bound must be lowered where it would erase the values.
    has_ceiling: bool,
}

/// A variable of which some chunks are encoded already. Its values are not read there.
#[derive(Clone)]
pub(crate) struct PreparedField {
    pub chunks: Arc<dyn PreparedChunks>,
    /// What encoding them showed.
    pub findings: Findings,
    /// The largest absolute bound that any was held to.
    pub largest_absolute: Option<f64>,
    /// What the other chunks are held to.
    pub fidelity: Fidelity,
}

/// By the names of their variables.
pub(crate) type PreparedFields = BTreeMap<String, PreparedField>;

impl ChunkPlan {
    /// A plan for each variable that the store of a continuing `job` has, unless a chunk depends on
    /// more than its own values of one step.
    pub(super) fn all_of(job: &Job) -> Result<BTreeMap<String, Self>> {
        let mut plans = BTreeMap::new();
        for planned in &job.plan.fields {
            let field = job.field_in(planned, &job.first_step)?;
            let fidelity = job.fidelity(planned, &field);
            for array in JobArray::all_of(job, planned) {
                if job.earlier_array(array.path()).is_none() || job.needs_first_pass(&fidelity) {
                    continue;
                }
                let values = array.values(&field)?;
                let options = PackOptions {
                    write: array.write_options(&values)?,
                    ..PackOptions::default()
                };
                let plan = Self {
                    settings: settings_of(&options),
                    layout: array.choose_layout(&values, &fidelity)?,
                    has_ceiling: job.bound(planned).is_ceiling && !fidelity.is_lossless(),
                    fidelity: fidelity.clone(),
                };
                let steps_axis = job.steps_axis(planned, &field);
                if steps_axis.is_some_and(|axis| plan.layout.chunk_shape()[axis] == 1) {
                    plans.insert(planned.name.clone(), plan);
                }
            }
        }
        Ok(plans)
    }

    pub(crate) fn write_options(&self) -> Result<WriteOptions> {
        Ok(PackOptions::from_settings(&self.settings)?.write)
    }

    /// What a `block` of the variable is held to. No one sees all values, so a ceiling is lowered
    /// for each block.
    pub(crate) fn fidelity_for(&self, block: &Field) -> Result<Fidelity> {
        let mut fidelity = self.fidelity.clone();
        let scanned = Scanned {
            values: block.clone(),
            ordinary: fidelity.ordinary.clone(),
        };
        if self.has_ceiling && !fidelity.is_clearly_fine(&scan::sample_magnitudes(&scanned)?) {
            let magnitudes = scan::count_magnitudes(&[scanned], &mut |_| Ok(()))?;
            fidelity.tighten(&magnitudes[0]);
        }
        Ok(fidelity)
    }
}
