//! From a field to an uncompressed texture, on the device.

use bytemuck::{Pod, Zeroable};
use fieldpack_array::{DataType, NumberKind, Region};
use fieldpack_dataset::Field;
use fieldpack_runtime::Result;
use fieldpack_texture::{Description, Errors, Plan, Ranges, Sampling, Scaling};

use crate::{
    DeviceArray, DeviceTexture, Queue,
    queue::{Scratch, Threads, launch},
};

/// Enough to fill a large GPU. Each thread takes many texels.
const MOST_THREADS: usize = 1 << 18;

/// Mirrors the one in texture.cuh.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Level {
    shape: [usize; 3],
    components: u32,
    is_double: u32,
    filtered_axes: u32,
    categorical: u32,
}

/// Mirrors the one in texture.cuh.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Element {
    unit: f64,
    peaks: [f64; 4],
    size: u32,
    is_float: u32,
    is_signed: u32,
    channels: u32,
}

impl Level {
    fn of(plan: &Plan, level: usize, data_type: DataType) -> Self {
        Self {
            shape: plan.extent(level),
            components: plan.components as u32,
            is_double: (data_type == DataType::F64).into(),
            filtered_axes: plan.geometry.rank() as u32,
            categorical: plan.categorical.into(),
        }
    }

    fn texels(&self) -> usize {
        self.shape.iter().product()
    }

    fn threads(&self) -> Threads {
        Threads::of(self.texels().min(MOST_THREADS))
    }
}

/// The inverse of `ordered` in texture.cuh.
fn from_ordered(bits: u64) -> f64 {
    match bits {
        0 => f64::NEG_INFINITY,
        _ => f64::from_bits(if bits >> 63 == 1 {
            bits << 1 >> 1
        } else {
            !bits
        }),
    }
}

impl Queue {
    /// The numbers that a kernel leaves at an address, where they begin as zeros.
    fn totals<const N: usize>(
        &mut self,
        start: impl FnOnce(&Self, u64) -> Result<()>,
    ) -> Result<[u64; N]> {
        let (address, mut totals) = (self.scratch(Scratch::Status, 8 * N)?, [0; N]);
        // SAFETY: those bytes were just asked for.
        unsafe {
            self.clear(address, 8 * N)?;
            start(self, address)?;
            self.get(address, &mut totals).map(|()| totals)
        }
    }

    pub(super) fn convert(
        &mut self,
        field: &Field,
        plan: &Plan,
        log: bool,
        sampling: Sampling,
    ) -> Result<DeviceTexture> {
        let (source, order) = plan.source(field)?;
        let mut values = DeviceArray::new(self.gpu, source.data_type(), source.shape(), &order)?;
        self.read(&source, &Region::whole(source.shape()), &values.view())?;
        let mut level = Level::of(plan, 0, source.data_type());
        let (scaling, ranges) = Scaling::fit(field, plan, log, |scaling| {
            // SAFETY: the level describes the values, and the kernel writes nine totals.
            let found = self.totals::<9>(|queue, found| unsafe {
                launch!(queue, "find_ranges", level.threads(); level, *scaling, values.view().address(), found)
            })?;
            let extremes =
                [0, 2, 4, 6].map(|at| [-from_ordered(found[at]), from_ordered(found[at + 1])]);
            Ok(Ranges {
                extremes,
                missing: found[8],
            })
        })?;

        let (own, texels) = (
            plan.storage.element(),
            DeviceArray::c_order(self.gpu, DataType::U8, &[plan.level_bytes(0)])?,
        );
        let element = Element {
            unit: plan.storage.unit().unwrap_or(1.0),
            peaks: ranges.peaks(&scaling),
            size: own.size() as u32,
            is_float: own.is_float().into(),
            is_signed: (own.kind() == NumberKind::Signed).into(),
            channels: plan.channels as u32,
        };
        let make_texels = |queue: &mut Self, level: Level, values: &DeviceArray| {
            // SAFETY: the level describes the values, no level has more texels than the first, and
            // the kernel writes two totals.
            queue.totals::<2>(|queue, errors| unsafe {
                launch!(queue, "make_texels", level.threads(); level, scaling, element, values.view().address(), texels.view().address(), errors)
            })
        };
        let [largest, squares] = make_texels(self, level, &values)?.map(f64::from_bits);
        let description = Description::new(
            field,
            plan.clone(),
            (scaling, ranges),
            Errors { largest, squares },
        );
        let texture = self.create(description, sampling)?;
        texture.array.fill(self, plan, 0, &texels.view())?;
        for number in 1..plan.levels {
            let next = Level::of(plan, number, DataType::F64);
            let halved =
                DeviceArray::c_order(self.gpu, DataType::F64, &[next.texels(), plan.components])?;
            // SAFETY: each level describes its values.
            unsafe {
                launch!(self, "halve_level", next.threads(); level, next, scaling, values.view().address(), halved.view().address())
            }?;
            make_texels(self, next, &halved)?;
            texture.array.fill(self, plan, number, &texels.view())?;
            (level, values) = (next, halved);
        }
        Ok(texture)
    }
}
