//! The stored form: how a dataset's meshes, distributions and steps become Zarr groups and arrays,
//! and come back. docs/internals/format.md specifies it. Nothing here chooses chunks or codecs.
//!
//! From a dataset to a store:
//!
//! 1. [`selection`] has the names by which a user chooses what is stored.
//! 2. [`plan`] looks at the first step and lists the store's groups and its [`PlannedField`]s: the
//!    variables, and the arrays that describe meshes and distributions. [`names`] gives each a
//!    path. `pack` writes the planned fields, and `verify` compares them.
//! 3. [`history`] gathers, while the steps are written, what the groups must say about each step:
//!    the sizes of its meshes, and the attributes that differ from the step before ([`changes`]).
//!
//! From a store to a dataset: [`restore`](mod@restore).
//!
//! Both directions share these:
//!
//! | Module | Has |
//! |---|---|
//! | [`paths`] | The fixed names of groups and arrays |
//! | [`group`] | The attributes of the groups that the form adds, as typed structs |
//! | [`grid`] | Grids as those attributes spell them |
//! | [`leaves`] | Refined meshes and their variables |
//! | [`levels`] | The same in format 1, which is only read |
//! | [`distributions`] | Velocity distributions |

mod changes;
mod distributions;
mod grid;
mod group;
mod history;
mod leaves;
mod levels;
mod names;
mod paths;
mod plan;
mod planned_field;
mod restore;
mod selection;
#[cfg(test)]
mod test_meshes;

pub(crate) use changes::{AttributeKey, AttributeOwner, AttributeSnapshot};
pub(crate) use distributions::flat_population;
pub(crate) use fieldpack_dataset::is_made_up_dim;
pub(crate) use history::History;
pub(crate) use names::FileNameCase;
pub(crate) use plan::StorePlan;
pub(crate) use planned_field::{ArrayPart, FieldKey, FieldKind, PlannedField};
pub(crate) use restore::{restore, variables_by_array};
pub(crate) use selection::{
    KnownNames, NameFilter, distributions_name, is_distributions_name, is_pattern, stored_names,
};
