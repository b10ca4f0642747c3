//! Turns a plain function of one cell's values into a derived field.
//!
//! The tables in `quantities` are made of what is defined here, and adding to them needs no change
//! to this file. A function's arguments and its result may be of any type that is made of `f64`s
//! alone, such as `f64`, `DVec3` or `DMat3`. The size of the type gives the number of components.

use std::marker::PhantomData;

use bytemuck::Pod;
use fieldpack_dataset::Field;
use fieldpack_runtime::Result;
use fieldpack_vlsv::Species;

use crate::variables::Variables;

/// An entry of a table, from the quantity's name, its units, and a call of its function on
/// [`Input`]s. The compiler checks the inputs against the function's parameters.
macro_rules! quantity {
    ($name:literal, $units:expr, $function:ident($($input:ident),+)) => {
        $crate::formula::Quantity {
            name: $name,
            units: $units,
            inputs: &[$($input.origin),+],
            components: $crate::formula::components_of_result(|cell| {
                $function($($input.take(cell)),+)
            }),
            evaluate: |cell, result| {
                $crate::formula::write($function($($input.take(cell)),+), result)
            },
        }
    };
}
pub(crate) use quantity;

/// What a quantity is computed for.
#[derive(Clone, Copy)]
pub(crate) enum Subject<'a> {
    Population(&'a Species),
    /// All populations together.
    WholePlasma,
}

impl Subject<'_> {
    /// The full name of one of its variables.
    fn full_name(self, name: &str) -> String {
        match self {
            Self::Population(species) => format!("{}/{name}", species.name),
            Self::WholePlasma => name.into(),
        }
    }

    fn particle(self) -> Option<Particle> {
        let Self::Population(species) = self else {
            return None;
        };
        Some(Particle {
            mass: species.mass?,
            charge: species.charge?,
        })
    }
}

#[derive(Clone, Copy, Default)]
struct Particle {
    mass: f64,
    charge: f64,
}

/// Where an argument of a function comes from.
#[derive(Clone, Copy)]
pub(crate) enum Origin {
    /// A variable of the [`Subject`], whose name begins with the population's if there is one.
    SubjectVariable {
        name: &'static str,
        components: usize,
    },
    /// A variable that is the same for every subject.
    SharedVariable {
        name: &'static str,
        components: usize,
    },
    ParticleMass,
    ParticleCharge,
}

/// An argument of type `T`.
pub(crate) struct Input<T> {
    pub origin: Origin,
    value: PhantomData<T>,
}

impl<T: Pod> Input<T> {
    const fn new(origin: Origin) -> Self {
        Self {
            origin,
            value: PhantomData,
        }
    }

    /// A variable that each population has for itself. For protons `vg_rho` then means
    /// `proton/vg_rho`, and for the whole plasma it means `vg_rho`.
    pub(crate) const fn of_subject(name: &'static str) -> Self {
        Self::new(Origin::SubjectVariable {
            name,
            components: components::<T>(),
        })
    }

    /// A variable that belongs to no population, such as B.
    pub(crate) const fn shared(name: &'static str) -> Self {
        Self::new(Origin::SharedVariable {
            name,
            components: components::<T>(),
        })
    }

    /// Its value in a cell. A function's inputs must be taken in their order.
    pub(crate) fn take(self, cell: &mut Cell) -> T {
        let value = match self.origin {
            Origin::ParticleMass => &[cell.particle.mass],
            Origin::ParticleCharge => &[cell.particle.charge],
            Origin::SubjectVariable { .. } | Origin::SharedVariable { .. } => {
                let (value, rest) = cell.components.split_at(components::<T>());
                cell.components = rest;
                value
            }
        };
        bytemuck::cast_slice(value)[0]
    }
}

impl Input<f64> {
    /// The mass of one of the population's particles, in kg.
    pub(crate) const fn particle_mass() -> Self {
        Self::new(Origin::ParticleMass)
    }

    /// The charge of one of the population's particles, in C.
    pub(crate) const fn particle_charge() -> Self {
        Self::new(Origin::ParticleCharge)
    }
}

/// The inputs of a function in one cell.
pub(crate) struct Cell<'a> {
    /// The components of each variable that has not been taken yet.
    components: &'a [f64],
    particle: Particle,
}

/// An entry of a table. [`quantity!`] makes one.
pub(crate) struct Quantity {
    pub name: &'static str,
    pub units: &'static str,
    pub inputs: &'static [Origin],
    /// The number of components of the result.
    pub components: usize,
    /// Calls the function, and writes the components of its result.
    pub evaluate: fn(&mut Cell, &mut [f64]),
}

impl Quantity {
    /// Adds the quantity of a subject, if all its inputs exist.
    pub(crate) fn add(&self, variables: &mut Variables, subject: Subject) -> Result<()> {
        let Some(inputs) = self.find_inputs(variables, subject) else {
            return Ok(());
        };
        // If the particle is unknown, the function does not take it.
        let particle = subject.particle().unwrap_or_default();
        let evaluate = self.evaluate;
        let formula = move |components: &[f64], result: &mut [f64]| {
            evaluate(
                &mut Cell {
                    components,
                    particle,
                },
                result,
            );
        };
        let name = subject.full_name(self.name);
        variables.add(&name, self.units, || {
            Field::pointwise(&name, &inputs, self.components, formula)
        })
    }

    /// The variables among the inputs, in their order, or `None` if any input is missing.
    fn find_inputs(&self, variables: &Variables, subject: Subject) -> Option<Vec<Field>> {
        let mut fields = Vec::new();
        for &origin in self.inputs {
            match origin {
                Origin::SubjectVariable { name, components } => {
                    fields.push(variables.on_refined_mesh(&subject.full_name(name), components)?);
                }
                Origin::SharedVariable { name, components } => {
                    fields.push(variables.on_refined_mesh(name, components)?);
                }
                Origin::ParticleMass | Origin::ParticleCharge => {
                    subject.particle()?;
                }
            }
        }
        Some(fields)
    }
}

const fn components<T>() -> usize {
    size_of::<T>() / size_of::<f64>()
}

/// Lets [`quantity!`] learn the type that a function returns, without calling it.
pub(crate) const fn components_of_result<T>(_function: fn(&mut Cell) -> T) -> usize {
    components::<T>()
}

pub(crate) fn write<T: Pod>(value: T, components: &mut [f64]) {
    components.copy_from_slice(bytemuck::cast_slice(&[value]));
}
