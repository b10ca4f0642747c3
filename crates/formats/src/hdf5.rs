//! HDF5, and so NetCDF-4.
//!
//! `hdf5-pure` reads the structure and finds the values. It says nothing of links, addresses, fill
//! values or the shapes of attributes, so `hdf5-reader` is asked for those. That one is known to
//! misplace the chunks of some extendible datasets, and never reads any.

mod attributes;
mod dimensions;
mod types;
mod values;

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::{Arc, Mutex, PoisonError},
};

use fieldpack_array::{Array, Element, NumberKind, checked_len, with_element};
use fieldpack_dataset::{Dataset, Field, Omission};
use fieldpack_runtime::{Context, Error, InputFile, Result, ensure, error};
use hdf5_pure::FormatError;
use hdf5_reader::{Attribute, ExternalLinkResolver, Hdf5File, storage::FileStorage};
use serde_json::Number;

use self::{attributes::StoredAttributes, dimensions::Dimensions, types::StoredType};

const ONLY_A_DIMENSION: &str = "This is a netCDF dimension but not a netCDF variable";
const RENAMED_PREFIX: &str = "_nc4_non_coord_";
const DEEPEST_GROUP: usize = 32;
/// A group with several names is read once for each. If such groups nest, their paths multiply.
const MOST_REPEATED: usize = 4096;

/// The signature is at the start, or after a user block of a power of two.
pub fn has_signature(file: &InputFile) -> bool {
    let mut places = [0].into_iter().chain((9..24).map(|power| 1 << power));
    places.any(|place| {
        file.read_vec(place, 8)
            .is_ok_and(|bytes| bytes == b"\x89HDF\r\n\x1a\n")
    })
}

struct Bytes(Arc<InputFile>);

impl hdf5_pure::Source for Bytes {
    fn len(&self) -> u64 {
        self.0.size()
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<(), FormatError> {
        self.0
            .read_at(offset, buffer)
            .map_err(|cause| FormatError::Source(cause.to_string()))
    }
}

/// Notes the files that links lead to, and opens none.
#[derive(Default)]
struct OtherFiles(Mutex<BTreeSet<String>>);

impl ExternalLinkResolver for OtherFiles {
    fn resolve_external_link(&self, name: &str) -> hdf5_reader::error::Result<Option<Hdf5File>> {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(name.into());
        Ok(None)
    }
}

/// What the second library has in a group, by name. Soft links are among it.
#[derive(Default)]
struct Details {
    groups: HashMap<String, hdf5_reader::group::Group>,
    datasets: HashMap<String, hdf5_reader::Dataset>,
}

struct Walk<'a> {
    file: &'a Arc<InputFile>,
    dataset: Dataset,
    dimensions: Dimensions,
    /// The addresses of the groups so far.
    visited: HashSet<u64>,
    /// The members of the groups that have been met again.
    repeated: usize,
}

pub fn open(file: &Arc<InputFile>) -> Result<Dataset> {
    let opened = hdf5_pure::File::from_source(Bytes(file.clone()))
        .or_damaged("it cannot be read as HDF5")?;
    let other_files = Arc::<OtherFiles>::default();
    let options =
        hdf5_reader::OpenOptions::default().with_external_link_resolver(other_files.clone());
    let details = FileStorage::open(file.path()).and_then(|storage| {
        Hdf5File::from_storage_with_options(Arc::new(storage), options)?.root_group()
    });

    let mut walk = Walk {
        file,
        dataset: Dataset {
            name: file.to_string(),
            format: "HDF5",
            ..Dataset::default()
        },
        dimensions: Dimensions::default(),
        visited: HashSet::new(),
        repeated: 0,
    };
    walk.group("", &opened.root(), details.as_ref().ok())?;
    walk.name_dimensions();
    // A soft link is only another name, but an external one stands for values that would be lost.
    for other in other_files
        .0
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .iter()
    {
        let cause = error!(
            Unsupported,
            "{file}: it has a link into {other}, which is not followed"
        );
        walk.dataset.unreadable.insert(other.clone(), cause);
    }
    Ok(walk.dataset)
}

impl Walk<'_> {
    /// `prefix` is the group's path with a slash, or empty.
    fn group(
        &mut self,
        prefix: &str,
        group: &hdf5_pure::Group,
        twin: Option<&hdf5_reader::group::Group>,
    ) -> Result<()> {
        let path = prefix.trim_end_matches('/');
        let what = format!("the group /{prefix} cannot be read");
        ensure!(
            prefix.matches('/').count() <= DEEPEST_GROUP,
            Unsupported,
            "its groups form a cycle, or are nested above the limit of {DEEPEST_GROUP}"
        );
        let mut datasets: Vec<_> = group.iter_datasets().or_damaged(&what)?.collect();
        let mut groups: Vec<_> = group.iter_groups().or_damaged(&what)?.collect();
        datasets.sort_by(|(a, _), (b, _)| a.cmp(b));
        groups.sort_by(|(a, _), (b, _)| a.cmp(b));
        if !twin.is_some_and(|twin| self.visited.insert(twin.address())) {
            self.repeated += datasets.len() + groups.len();
            ensure!(
                self.repeated <= MOST_REPEATED,
                Unsupported,
                "its groups with several names repeat more members than the limit of {MOST_REPEATED}"
            );
        }

        let stored = StoredAttributes {
            values: group.attrs().or_damaged(&what)?,
            types: group.attr_datatypes().or_damaged(&what)?,
            shapes: shapes(
                twin.and_then(|twin| twin.attributes().ok())
                    .unwrap_or_default(),
            ),
        };
        let attrs = stored.of_the_user(path, &mut self.dataset.omissions);
        if path.is_empty() {
            self.dataset.attrs = attrs;
        } else {
            self.dataset.groups.insert(path.into(), attrs);
        }

        let mut details = self.details(path, twin);
        for (name, stored) in datasets {
            let path = format!(
                "{prefix}{}",
                name.strip_prefix(RENAMED_PREFIX).unwrap_or(&name)
            );
            match self.variable(&path, stored, details.datasets.remove(&name).as_ref()) {
                Ok(field) => self.dataset.fields.extend(field),
                Err(cause) => self.add_unreadable(path, cause),
            }
        }
        for (name, group) in groups {
            self.group(
                &format!("{prefix}{name}/"),
                &group,
                details.groups.remove(&name).as_ref(),
            )?;
        }
        let links: BTreeSet<&String> = details
            .groups
            .keys()
            .chain(details.datasets.keys())
            .collect();
        for link in links {
            let name = format!("{prefix}{link}");
            let cause =
                format!("the link {name} is left out: what it points to keeps its own name");
            self.dataset.omissions.push(Omission { name, cause });
        }
        Ok(())
    }

    fn details(&mut self, path: &str, twin: Option<&hdf5_reader::group::Group>) -> Details {
        let Some((groups, datasets)) = twin.and_then(|twin| twin.members().ok()) else {
            let cause =
                format!("the links and fill values in /{path} cannot be read, and are left out");
            self.dataset.omissions.push(Omission {
                name: format!("{path}/"),
                cause,
            });
            return Details::default();
        };
        let own_name = |path: &str| path.rsplit('/').next().unwrap_or(path).to_owned();
        Details {
            groups: groups
                .into_iter()
                .map(|group| (own_name(group.name()), group))
                .collect(),
            datasets: datasets
                .into_iter()
                .map(|dataset| (own_name(dataset.name()), dataset))
                .collect(),
        }
    }

    fn add_unreadable(&mut self, path: String, cause: Error) {
        let cause = cause.about(&path).about(self.file);
        self.dataset.unreadable.insert(path, cause);
    }

    /// `None` for what only defines a dimension.
    fn variable(
        &mut self,
        path: &str,
        stored: hdf5_pure::Dataset,
        twin: Option<&hdf5_reader::Dataset>,
    ) -> Result<Option<Field>> {
        const WHAT: &str = "it cannot be read";
        let attrs = StoredAttributes {
            values: stored.attrs().or_damaged(WHAT)?,
            types: stored.attr_datatypes().or_damaged(WHAT)?,
            shapes: shapes(
                twin.map(hdf5_reader::Dataset::attributes)
                    .unwrap_or_default(),
            ),
        };
        if attrs.is_of_a_scale()
            && attrs
                .text("NAME")
                .is_some_and(|name| name.starts_with(ONLY_A_DIMENSION))
        {
            // Under another key, since a variable may have the dimension's name.
            self.dimensions.add(&format!("/{path}"), &attrs, twin)?;
            return Ok(None);
        }
        self.dimensions.add(path, &attrs, twin)?;

        let kind = stored.dtype().or_damaged(WHAT)?;
        let Some(stored_type) = StoredType::of(&stored.datatype().or_damaged(WHAT)?) else {
            return Err(error!(
                Unsupported,
                "it holds {kind}, and only numbers are supported"
            ));
        };
        let shape: Vec<usize> = stored
            .shape()
            .or_damaged(WHAT)?
            .into_iter()
            .map(|length| length as usize)
            .collect();
        checked_len(stored_type.raw, &shape).or_damaged("its shape is wrong")?;
        let raw = values::field(
            self.file,
            path,
            stored,
            stored_type.raw,
            stored_type.endian,
            &shape,
        )?;
        let mut field = stored_type
            .numbers(raw)
            .with_attrs(attrs.of_the_user(path, &mut self.dataset.omissions));

        // NetCDF sets a fill value of its own where the user has not. See `netcdf::default_fill`.
        let is_netcdf = attrs.is_of_a_scale() || attrs.types.contains_key("DIMENSION_LIST");
        if !is_netcdf || super::netcdf::default_fill(field.data_type()).is_some() {
            let element = twin.and_then(|twin| twin.fill_value()?.value.as_deref());
            field
                .meaning
                .set_unwritten(element.and_then(|element| fill_value(element, stored_type)));
        }
        Ok(Some(field))
    }

    fn name_dimensions(&mut self) {
        let fields = std::mem::take(&mut self.dataset.fields);
        self.dimensions.measure(&fields);
        for field in fields {
            let path = field.name.clone();
            match self.dimensions.name(field) {
                Ok(field) => self.dataset.fields.push(field),
                Err(cause) => self.add_unreadable(path, cause),
            }
        }
        if self.dimensions.has_scales() {
            self.dataset.format = "NetCDF-4";
        }
    }
}

fn shapes(attributes: Vec<Attribute>) -> HashMap<String, Vec<u64>> {
    attributes
        .into_iter()
        .map(|attribute| (attribute.name, attribute.shape))
        .collect()
}

/// The number in the bytes of one element, if it is a finite one.
fn fill_value(element: &[u8], stored_type: StoredType) -> Option<Number> {
    let mut raw = Array::zeros(stored_type.raw, &[])
        .ok()
        .filter(|raw| raw.bytes().len() == element.len())?;
    raw.bytes_mut().copy_from_slice(element);
    stored_type.endian.convert(stored_type.raw, raw.bytes_mut());
    let value = stored_type
        .numbers(Field::from_array("", raw))
        .read_all()
        .ok()?;
    with_element!(value.data_type(), T => match value.data_type().kind() {
        NumberKind::Float => Number::from_f64(Element::to_f64(value.values::<T>()[0])),
        NumberKind::Signed | NumberKind::Unsigned => value.values::<T>()[0].to_string().parse().ok(),
        _ => None,
    })
}
