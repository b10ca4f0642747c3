//! Quantities that follow from a VLSV dataset's variables, under analysator's names.
//!
//! Each is a lazy field. On the refined mesh it is computed for each cell, before any averaging.

mod fields;
mod formulas;
mod tensor_order;

use fieldpack_dataset::{Dataset, Field};
use fieldpack_runtime::Result;
use fieldpack_vlsv::{SPATIAL_GRID, Species};
use formulas::{OF_A_POPULATION, OF_ANY_PLASMA, OF_THE_WHOLE, Rule};
pub use tensor_order::TensorOrder;

/// Adds all that the dataset's variables support to its derived ones. No values are read.
pub fn add_derived(dataset: &mut Dataset) -> Result<()> {
    if dataset.mesh(SPATIAL_GRID).is_err() || dataset.series.is_some() {
        return Ok(());
    }
    let (all, order) = (
        fieldpack_vlsv::species(dataset),
        TensorOrder::lazily(dataset),
    );
    let mut adding = Adding(dataset);
    fields::add(&mut adding)?;
    for species in &all {
        let prefix = format!("{}/", species.name);
        if let Some([diagonal, rest]) = adding.inputs(
            ["diagonal", "offdiagonal"].map(|part| (format!("{prefix}vg_ptensor_{part}"), 3)),
        ) {
            adding.add(&format!("{prefix}vg_ptensor"), "Pa", || {
                tensor_order::whole_tensor(&diagonal, &rest, order.clone())
            })?;
        }
        OF_A_POPULATION
            .iter()
            .chain(OF_ANY_PLASMA)
            .try_for_each(|rule| adding.apply(rule, &prefix, Some(species)))?;
    }
    adding.add_totals(&all)?;
    OF_THE_WHOLE
        .iter()
        .chain(OF_ANY_PLASMA)
        .try_for_each(|rule| adding.apply(rule, "", None))
}

struct Adding<'a>(&'a mut Dataset);

impl Adding<'_> {
    fn find(&self, name: &str) -> Option<&Field> {
        self.0
            .fields
            .iter()
            .chain(&self.0.derived)
            .find(|field| field.name == name)
    }

    /// A variable of the refined mesh that has this many components.
    fn input(&self, name: &str, components: usize) -> Option<Field> {
        let fits = |field: &&Field| {
            field.components() == components && field.mesh.as_deref() == Some(SPATIAL_GRID)
        };
        self.find(name).filter(fits).cloned()
    }

    fn inputs(&self, [a, b]: [(String, usize); 2]) -> Option<[Field; 2]> {
        Some([self.input(&a.0, a.1)?, self.input(&b.0, b.1)?])
    }

    /// What the file has itself is never replaced.
    fn add(&mut self, name: &str, units: &str, make: impl FnOnce() -> Result<Field>) -> Result<()> {
        if self.find(name).is_none() && self.0.unreadable.iter().all(|entry| entry.0 != name) {
            let mut field = make()?;
            field.name = name.into();
            if !units.is_empty() {
                field = field.with_attr("units", units);
            }
            self.0.derived.push(field);
        }
        Ok(())
    }

    fn apply(
        &mut self,
        rule: &'static Rule,
        prefix: &str,
        species: Option<&Species>,
    ) -> Result<()> {
        let find = |&(name, components): &(&str, usize)| match name.strip_prefix('/') {
            Some(own) => self.input(&format!("{prefix}{own}"), components),
            None => self.input(name, components),
        };
        let known = species.and_then(|own| own.mass.zip(own.charge));
        let inputs: Option<Vec<Field>> = rule.inputs.iter().map(find).collect();
        let Some(inputs) = inputs.filter(|_| known.is_some() || !rule.needs_species) else {
            return Ok(());
        };
        let (name, (mass, charge)) = (format!("{prefix}{}", rule.name), known.unwrap_or_default());
        let formula =
            move |given: &[f64], result: &mut [f64]| (rule.formula)(given, (mass, charge), result);
        self.add(&name, rule.units, || {
            Field::pointwise(&name, &inputs, rule.components, formula)
        })
    }

    /// Sums over the populations, each only if all of them have its part.
    fn add_totals(&mut self, all: &[Species]) -> Result<()> {
        let of_each = |own: &Self, name: &str, components| {
            let fields = all
                .iter()
                .map(|species| own.input(&format!("{}/{name}", species.name), components));
            fields
                .collect::<Option<Vec<_>>>()
                .filter(|fields| !fields.is_empty())
        };
        for (name, units, width) in [
            ("vg_rho", "1/m^3", 1),
            ("vg_rhom", "kg/m^3", 1),
            ("vg_rhoq", "C/m^3", 1),
            ("vg_pressure", "Pa", 1),
            ("vg_ptensor", "Pa", 9),
        ] {
            let sum = move |parts: &[f64], sums: &mut [f64]| {
                sums.iter_mut()
                    .enumerate()
                    .for_each(|(at, sum)| *sum = parts[at..].iter().step_by(width).sum());
            };
            if let Some(parts) = of_each(self, name, width) {
                self.add(name, units, || Field::pointwise(name, &parts, width, sum))?;
            }
        }
        if let Some((masses, velocities)) =
            of_each(self, "vg_rhom", 1).zip(of_each(self, "vg_v", 3))
        {
            let count = all.len();
            let mean = move |given: &[f64], mean: &mut [f64]| {
                let (masses, velocities) = given.split_at(count);
                for (axis, mean) in mean.iter_mut().enumerate() {
                    let flux = masses
                        .iter()
                        .zip(velocities[axis..].iter().step_by(3))
                        .filter(|own| *own.0 != 0.0);
                    *mean = flux.map(|(mass, velocity)| mass * velocity).sum::<f64>()
                        / masses.iter().sum::<f64>();
                }
            };
            self.add("vg_v", "m/s", || {
                Field::pointwise("vg_v", &[masses, velocities].concat(), 3, mean)
            })?;
        }
        Ok(())
    }
}
