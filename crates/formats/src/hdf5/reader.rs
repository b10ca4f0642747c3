//! Reads HDF5, by walking its groups and making a field of each dataset of numbers or text.
//!
//! In this module and those below it, a *dataset* is HDF5's word for one array. The library
//! `rust-hdf5` reads the file. Links are never followed, so no other file is opened.

mod attributes;
mod dimensions;
mod structure;
mod types;
mod values;
mod zfp_filter;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use fieldpack_dataset::{Dataset, Field, Omission};
use fieldpack_runtime::{Context, InputFile, Result, bail, ensure, error};
use rust_hdf5::{DatatypeMessage, FillValue, H5Dataset, H5File, H5Group, Hdf5Error};

use self::{
    attributes::StoredAttributes,
    dimensions::{Dimensions, Located},
    structure::{Member, Structure},
    types::Elements,
    values::Stored,
};
use crate::{
    common::{add_unreadable, empty_dataset},
    netcdf_conventions::{RENAMED_PREFIX, default_fill},
};

const UNREADABLE: &str = "it cannot be read";
const IN_OTHER_FILES: &str = "it is virtual, or has its values in other files";
const MAX_GROUP_DEPTH: usize = 32;
/// A group with several names is read once for each. If such groups nest, their paths multiply.
const MAX_REPEATED_MEMBERS: usize = 4096;

pub(super) fn open(file: &Arc<InputFile>, format: &'static str) -> Result<Dataset> {
    // A lock would fail on many clusters, and would stop a simulation that is still writing.
    let opened = H5File::options().no_locking().open(file.path());
    let opened = opened.or_damaged("it cannot be read as HDF5")?;
    let mut walk = Walk {
        file,
        structure: Structure::read(file, opened.userblock_size())?,
        opened: &opened,
        output: empty_dataset(file, format),
        dimensions: Dimensions::default(),
        fill_elements: HashMap::new(),
        named_types: Vec::new(),
        visited_groups: HashSet::new(),
        repeated_members: 0,
    };
    file.reading(|_| walk.add_group("", &opened.root_group(), walk.structure.root))?;
    Ok(walk.finish())
}

/// The state of a walk through a file's groups.
struct Walk<'a> {
    file: &'a Arc<InputFile>,
    opened: &'a H5File,
    structure: Structure<'a>,
    output: Dataset,
    dimensions: Dimensions,
    /// What each variable that has a fill value of its own has where nothing was written.
    fill_elements: HashMap<String, Vec<u8>>,
    named_types: Vec<(String, DatatypeMessage)>,
    /// The addresses of the groups so far.
    visited_groups: HashSet<u64>,
    /// How many members the groups have had that were met again under another name.
    repeated_members: usize,
}

impl Walk<'_> {
    /// Adds a group and all that is below it. `prefix` is its path and a slash, or empty for the
    /// root.
    fn add_group(&mut self, prefix: &str, group: &H5Group, address: u64) -> Result<()> {
        let path = prefix.trim_end_matches('/');
        let unreadable = format!("the group /{prefix} cannot be read");
        ensure!(
            prefix.matches('/').count() <= MAX_GROUP_DEPTH,
            Unsupported,
            "its groups form a cycle, or are nested above the limit of {MAX_GROUP_DEPTH}"
        );
        let mut members = self.structure.members(address).about(&unreadable)?;
        self.count_visit(address, members.len())?;

        let attrs = group
            .attr_names()
            .and_then(|names| StoredAttributes::read(names, |name| group.attr(name)));
        let attrs = attrs
            .or_damaged(&unreadable)?
            .user_attributes(path, &mut self.output);
        if path.is_empty() {
            self.output.attrs = attrs;
        } else {
            self.output.groups.insert(path.into(), attrs);
        }

        members.sort_by_key(|(_, member)| match member {
            Member::NamedType => 0,
            Member::Group(_) => 2,
            _ => 1,
        });
        for (name, member) in members {
            match member {
                Member::Group(address) => {
                    let subgroup = group.group(&name).or_damaged(&unreadable)?;
                    self.add_group(&format!("{prefix}{name}/"), &subgroup, address)?;
                }
                Member::Dataset(address) => self.add_dataset(prefix, &name, address),
                Member::Unreadable(cause) => {
                    add_unreadable(&mut self.output, &format!("{prefix}{name}"), cause);
                }
                Member::NamedType => {
                    let datatype = group
                        .named_datatype(&name)
                        .and_then(|named| named.datatype());
                    self.named_types
                        .extend(datatype.ok().map(|datatype| (name, datatype)));
                }
                Member::SoftLink => {
                    let name = format!("{prefix}{name}");
                    let cause = format!(
                        "the link {name} is left out: what it points to keeps its own name"
                    );
                    self.output.omissions.push(Omission { name, cause });
                }
                // A soft link is only another name, but this stands for values that would be lost.
                Member::ExternalLink(target) => {
                    let cause = error!(
                        Unsupported,
                        "{}: it has a link into {target}, which is not followed", self.file
                    );
                    self.output.unreadable.insert(target, cause);
                }
            }
        }
        Ok(())
    }

    /// Limits the work on groups that were met before.
    fn count_visit(&mut self, address: u64, member_count: usize) -> Result<()> {
        if self.visited_groups.insert(address) {
            return Ok(());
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

    /// Adds a dataset as a field or as unreadable, unless it only defines a dimension.
    fn add_dataset(&mut self, prefix: &str, name: &str, address: u64) {
        let path = format!(
            "{prefix}{}",
            name.strip_prefix(RENAMED_PREFIX).unwrap_or(name)
        );
        let outcome = match self.opened.dataset(&format!("{prefix}{name}")) {
            Ok(dataset) => self.add_field(&path, dataset, address),
            Err(Hdf5Error::Unsupported(cause)) => Err(error!(Unsupported, "{cause}")),
            Err(cause) => Err(cause).or_damaged(UNREADABLE),
        };
        if let Err(cause) = outcome {
            add_unreadable(&mut self.output, &path, cause);
        }
    }

    fn add_field(&mut self, path: &str, dataset: H5Dataset, address: u64) -> Result<()> {
        let attrs = dataset
            .attr_names()
            .and_then(|names| StoredAttributes::read(names, |name| dataset.attr(name)));
        let attrs = attrs.or_damaged(UNREADABLE)?;
        let located = Located {
            path,
            address,
            dataset: &dataset,
            attrs: &attrs,
        };
        self.dimensions.add(&located, &mut self.structure)?;
        if attrs.only_define_a_dimension() {
            return Ok(());
        }

        let datatype = dataset.datatype().or_damaged(UNREADABLE)?;
        let Some(elements) = Elements::of(&datatype) else {
            bail!(
                Unsupported,
                "it holds {datatype}, and only numbers and text are supported"
            );
        };
        let fill = dataset.fill_value().or_damaged(UNREADABLE)?;
        let stored = Stored {
            file: self.file.clone(),
            path: path.into(),
            dataset,
        };
        let field = stored.into_field(elements)?;
        let field = field.with_attrs(attrs.user_attributes(path, &mut self.output));
        let mut field = self.with_enumeration(field, &datatype);

        if let FillValue::UserDefined(element) = fill {
            // NetCDF sets its default where the user has set no fill value. For some types that
            // default is too likely to be data.
            let is_netcdf = attrs.are_of_a_scale() || attrs.attached_scales.is_some();
            if !is_netcdf || default_fill(field.data_type()).is_some() {
                field
                    .meaning
                    .set_unwritten(types::number_in(&element, &datatype));
            }
            if element.len() == field.data_type().size() && !field.data_type().is_complex() {
                self.fill_elements
                    .insert(path.into(), types::little_endian(&element, &datatype));
            }
        }
        self.output.fields.push(field);
        Ok(())
    }

    /// If `datatype` is enumerated, gives its names to `field` as the CF conventions have them.
    fn with_enumeration(&mut self, mut field: Field, datatype: &DatatypeMessage) -> Field {
        let Some(mut enumeration) = types::enumeration(datatype) else {
            return field;
        };
        let named = self.named_types.iter().find(|(_, known)| known == datatype);
        enumeration.name = named.map(|(name, _)| name.clone());
        let attributes = enumeration.as_attributes();
        if attributes
            .iter()
            .all(|(name, _)| !field.attrs().contains_key(*name))
        {
            for (name, value) in attributes {
                field = field.with_attr(name, value);
            }
        }
        let declarations = Arc::make_mut(&mut self.output.declarations);
        declarations.enums.insert(field.name.clone(), enumeration);
        field
    }

    /// Names the fields' dimensions, which can be done only when all scales have been met.
    fn finish(mut self) -> Dataset {
        let fields = std::mem::take(&mut self.output.fields);
        self.dimensions.measure_unlimited(&fields);
        for field in fields {
            let name = field.name.clone();
            let shape = self.dimensions.full_shape(&field);
            let fill = self.fill_elements.remove(&name);
            let fill = fill.unwrap_or_else(|| vec![0; field.data_type().size()]);
            match field.padded(&shape, fill) {
                Ok(field) => {
                    let dims = self.dimensions.names_for(&field);
                    self.output.fields.push(field.with_dims(dims));
                }
                Err(cause) => add_unreadable(&mut self.output, &name, cause),
            }
        }
        if self.dimensions.has_scales() {
            self.output.format = "NetCDF-4";
        }
        Arc::make_mut(&mut self.output.declarations).dimensions = self.dimensions.declared();
        self.output
    }
}
