//! Reads HDF5, by walking its groups and making a field of each dataset of numbers.
//!
//! In this module and those below it, a *dataset* is HDF5's word for one array.
//!
//! Two libraries read the same file. `hdf5-pure` reads the structure and finds the values. It says
//! nothing of links, addresses, fill values or the shapes of attributes, so `hdf5-reader` is asked
//! for those. What it gives for a group or a dataset is called that object's *details*, and is
//! `None` where it has failed. It is known to misplace the chunks of some extendible datasets, so
//! it never reads any.

mod attributes;
mod dimensions;
mod filters;
#[cfg(test)]
mod tests;
mod types;
mod unusual;
mod values;

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::{Arc, Mutex},
};

use fieldpack_dataset::{Dataset, Field, Omission};
use fieldpack_runtime::{Context, InputFile, Result, bail, ensure, error, lock};
use hdf5_pure::FormatError;
use hdf5_reader::{
    Dataset as DatasetDetails, ExternalLinkResolver, Hdf5File, group::Group as GroupDetails,
    storage::FileStorage,
};

use self::{
    attributes::{StoredAttributes, last_name},
    dimensions::Dimensions,
    types::StoredType,
};
use crate::{
    common::{add_unreadable, checked_shape, empty_dataset},
    netcdf_conventions::default_fill,
};

/// NetCDF-4 puts this before the name of a variable that shares it with an unrelated dimension.
const RENAMED_PREFIX: &str = "_nc4_non_coord_";
const MAX_GROUP_DEPTH: usize = 32;
/// A group with several names is read once for each. If such groups nest, their paths multiply.
const MAX_REPEATED_MEMBERS: usize = 4096;

pub(super) fn open(file: &Arc<InputFile>, format: &'static str) -> Result<Dataset> {
    let opened = hdf5_pure::File::from_source(FileSource { file: file.clone() })
        .or_damaged("it cannot be read as HDF5")?;
    let linked_files = Arc::new(LinkedFiles::default());
    let root_details = root_details(file, linked_files.clone());

    let mut walk = Walk {
        file,
        output: empty_dataset(file, format),
        dimensions: Dimensions::default(),
        visited_groups: HashSet::new(),
        repeated_members: 0,
    };
    walk.add_group("", &opened.root(), root_details.as_ref())?;
    let mut output = walk.finish();

    // A soft link is only another name, but an external one stands for values that would be lost.
    for name in lock(&linked_files.names).iter() {
        let cause = error!(
            Unsupported,
            "{file}: it has a link into {name}, which is not followed"
        );
        output.unreadable.insert(name.clone(), cause);
    }
    Ok(output)
}

fn root_details(file: &InputFile, linked_files: Arc<LinkedFiles>) -> Option<GroupDetails> {
    let storage = FileStorage::open(file.path()).ok()?;
    let options = hdf5_reader::OpenOptions::default().with_external_link_resolver(linked_files);
    let opened = Hdf5File::from_storage_with_options(Arc::new(storage), options).ok()?;
    opened.root_group().ok()
}

/// Lets `hdf5-pure` read an [`InputFile`].
struct FileSource {
    file: Arc<InputFile>,
}

impl hdf5_pure::Source for FileSource {
    fn len(&self) -> u64 {
        self.file.size()
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<(), FormatError> {
        self.file
            .read_at(offset, buffer)
            .map_err(|cause| FormatError::Source(cause.to_string()))
    }
}

/// Notes the files that external links lead to, and opens none.
#[derive(Default)]
struct LinkedFiles {
    names: Mutex<BTreeSet<String>>,
}

impl ExternalLinkResolver for LinkedFiles {
    fn resolve_external_link(&self, name: &str) -> hdf5_reader::error::Result<Option<Hdf5File>> {
        lock(&self.names).insert(name.into());
        Ok(None)
    }
}

/// The details of a group's members, by name. Unlike `hdf5-pure`'s lists, they include soft links.
#[derive(Default)]
struct MemberDetails {
    groups: HashMap<String, GroupDetails>,
    datasets: HashMap<String, DatasetDetails>,
}

impl MemberDetails {
    fn of(group: Option<&GroupDetails>) -> Option<Self> {
        let (groups, datasets) = group?.members().ok()?;
        let mut members = Self::default();
        for group in groups {
            members.groups.insert(last_name(group.name()).into(), group);
        }
        for dataset in datasets {
            let name = last_name(dataset.name()).into();
            members.datasets.insert(name, dataset);
        }
        Some(members)
    }

    fn names(&self) -> BTreeSet<&String> {
        self.groups.keys().chain(self.datasets.keys()).collect()
    }
}

/// The state of a walk through a file's groups.
struct Walk<'a> {
    file: &'a Arc<InputFile>,
    output: Dataset,
    dimensions: Dimensions,
    /// The addresses of the groups so far.
    visited_groups: HashSet<u64>,
    /// How many members the groups have had that were met again under another name.
    repeated_members: usize,
}

impl Walk<'_> {
    /// Adds a group and all that is below it. `prefix` is its path and a slash, or empty for the
    /// root.
    fn add_group(
        &mut self,
        prefix: &str,
        group: &hdf5_pure::Group,
        details: Option<&GroupDetails>,
    ) -> Result<()> {
        let path = prefix.trim_end_matches('/');
        let unreadable = format!("the group /{prefix} cannot be read");
        ensure!(
            prefix.matches('/').count() <= MAX_GROUP_DEPTH,
            Unsupported,
            "its groups form a cycle, or are nested above the limit of {MAX_GROUP_DEPTH}"
        );
        let datasets = sorted_by_name(group.iter_datasets().or_damaged(&unreadable)?);
        let subgroups = sorted_by_name(group.iter_groups().or_damaged(&unreadable)?);
        self.count_visit(details, datasets.len() + subgroups.len())?;

        let attrs = StoredAttributes::of_group(group, details).or_damaged(&unreadable)?;
        let attrs = attrs.user_attributes(path, &mut self.output.omissions);
        if path.is_empty() {
            self.output.attrs = attrs;
        } else {
            self.output.groups.insert(path.into(), attrs);
        }

        let mut members = self.member_details(path, details);
        for (name, dataset) in datasets {
            let details = members.datasets.remove(&name);
            let name = name.strip_prefix(RENAMED_PREFIX).unwrap_or(&name);
            let path = format!("{prefix}{name}");
            if let Err(cause) = self.add_dataset(&path, dataset, details.as_ref()) {
                add_unreadable(&mut self.output, &path, cause);
            }
        }
        for (name, subgroup) in subgroups {
            let details = members.groups.remove(&name);
            self.add_group(&format!("{prefix}{name}/"), &subgroup, details.as_ref())?;
        }
        // The members that are left are the soft links.
        for link in members.names() {
            let name = format!("{prefix}{link}");
            let cause =
                format!("the link {name} is left out: what it points to keeps its own name");
            self.output.omissions.push(Omission { name, cause });
        }
        Ok(())
    }

    /// Limits the work on groups that were met before. One without details may be such a group.
    fn count_visit(&mut self, details: Option<&GroupDetails>, member_count: usize) -> Result<()> {
        if let Some(details) = details {
            let is_first_visit = self.visited_groups.insert(details.address());
            if is_first_visit {
                return Ok(());
            }
        }
        self.repeated_members += member_count;
        ensure!(
            self.repeated_members <= MAX_REPEATED_MEMBERS,
            Unsupported,
            "its groups with several names repeat more members than the limit of \
             {MAX_REPEATED_MEMBERS}"
        );
        Ok(())
    }

    /// The details of the members of the group at `path`. If there are none, the user is told.
    fn member_details(&mut self, path: &str, details: Option<&GroupDetails>) -> MemberDetails {
        if let Some(members) = MemberDetails::of(details) {
            return members;
        }
        self.output.omissions.push(Omission {
            name: format!("{path}/"),
            cause: format!("the links and fill values in /{path} cannot be read, and are left out"),
        });
        MemberDetails::default()
    }

    /// Adds a dataset as a field, unless it only defines a dimension.
    fn add_dataset(
        &mut self,
        path: &str,
        dataset: hdf5_pure::Dataset,
        details: Option<&DatasetDetails>,
    ) -> Result<()> {
        const UNREADABLE: &str = "it cannot be read";
        let attrs = StoredAttributes::of_dataset(&dataset, details).or_damaged(UNREADABLE)?;
        if attrs.only_define_a_dimension() {
            // The slash makes another key, since a variable may have the dimension's name.
            return self.dimensions.add(&format!("/{path}"), &attrs, details);
        }
        self.dimensions.add(path, &attrs, details)?;

        let type_name = dataset.dtype().or_damaged(UNREADABLE)?;
        let Some(stored_type) = StoredType::of(&dataset.datatype().or_damaged(UNREADABLE)?) else {
            bail!(
                Unsupported,
                "it holds {type_name}, and only numbers are supported"
            );
        };
        let lengths = dataset.shape().or_damaged(UNREADABLE)?;
        let shape = checked_shape(stored_type.raw, &lengths).or_damaged("its shape is wrong")?;
        let raw = values::raw_field(self.file, path, dataset, stored_type, &shape)?;
        let mut field = stored_type
            .numbers(raw)
            .with_attrs(attrs.user_attributes(path, &mut self.output.omissions));

        // NetCDF sets its default where the user has set no fill value. For some types that
        // default is too likely to be data.
        let is_netcdf = attrs.are_of_a_scale() || attrs.list_attached_scales();
        if !is_netcdf || default_fill(field.data_type()).is_some() {
            set_fill_value(&mut field, stored_type, details);
        }
        self.output.fields.push(field);
        Ok(())
    }

    /// Names the fields' dimensions, which can be done only when all scales have been met.
    fn finish(mut self) -> Dataset {
        let fields = std::mem::take(&mut self.output.fields);
        self.dimensions.measure_unlimited(&fields);
        for field in fields {
            match self.dimensions.names_for(&field) {
                Ok(names) => self.output.fields.push(field.with_dims(names)),
                Err(cause) => add_unreadable(&mut self.output, &field.name, cause),
            }
        }
        if self.dimensions.has_scales() {
            self.output.format = "NetCDF-4";
        }
        self.output
    }
}

fn sorted_by_name<T>(members: impl Iterator<Item = (String, T)>) -> Vec<(String, T)> {
    let mut members: Vec<_> = members.collect();
    members.sort_by(|(left, _), (right, _)| left.cmp(right));
    members
}

/// Gives `field` the value that its dataset has where nothing was written.
fn set_fill_value(field: &mut Field, stored_type: StoredType, details: Option<&DatasetDetails>) {
    let element = details.and_then(|details| details.fill_value()?.value.as_deref());
    if let Some(element) = element {
        field.meaning.set_unwritten(stored_type.number_in(element));
    }
}
