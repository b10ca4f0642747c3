//! HDF5, and so NetCDF-4.
//!
//! `hdf5-pure` reads the structure. The library behind `netcdf-reader` is known to misplace the chunks
//! of some extendible datasets, so it is asked only for the names of dimensions and links.

mod links;
mod values;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use fieldpack_array::{DataType, Endian, checked_len};
use fieldpack_model::{
    Attributes, Context, Dataset, Field, InputFile, Result, ensure, error, number,
};
use hdf5_pure::{AttrValue, DType, Datatype, DatatypeByteOrder, FormatError, Group};
use serde_json::Value;

use super::netcdf::{dimensions, one_or_all};

/// How NetCDF-4 keeps its own model in HDF5.
const BOOKKEEPING: [&str; 9] = [
    "CLASS",
    "NAME",
    "DIMENSION_LIST",
    "DIMENSION_LABELS",
    "REFERENCE_LIST",
    "_NCProperties",
    "_Netcdf4Coordinates",
    "_Netcdf4Dimid",
    "_nc3_strict",
];
const ONLY_A_DIMENSION: &str = "This is a netCDF dimension but not a netCDF variable";
const RENAMED_PREFIX: &str = "_nc4_non_coord_";
/// Links can form cycles.
const DEEPEST_GROUP: usize = 32;

/// The signature is at the start, or after a user block of a power of two.
pub(crate) fn has_signature(file: &InputFile) -> bool {
    let mut places = [0].into_iter().chain((9..24).map(|power| 1 << power));
    places.any(|place| file.read_vec(place, 8).is_ok_and(|bytes| bytes == b"\x89HDF\r\n\x1a\n"))
}

struct Bytes(Arc<InputFile>);

impl hdf5_pure::Source for Bytes {
    fn len(&self) -> u64 {
        self.0.size()
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<(), FormatError> {
        self.0.read_at(offset, buffer).map_err(|cause| FormatError::Source(cause.to_string()))
    }
}

struct Walk<'a> {
    file: &'a Arc<InputFile>,
    dataset: Dataset,
    /// The paths of the HDF5 datasets so far.
    seen: HashSet<String>,
    /// Read when the first dataset with named dimensions is met.
    dimensions: Option<HashMap<String, Vec<(String, u64)>>>,
}

pub(crate) fn open(file: &Arc<InputFile>) -> Result<Dataset> {
    let opened = hdf5_pure::File::from_source(Bytes(file.clone()))
        .or_damaged("it cannot be read as HDF5")?;
    let mut walk = Walk {
        file,
        dataset: Dataset { name: file.to_string(), format: "HDF5", ..Dataset::default() },
        seen: HashSet::new(),
        dimensions: None,
    };
    walk.group("", &opened.root())?;
    links::report(file, &walk.seen, &mut walk.dataset);
    Ok(Dataset {
        format: if walk.dimensions.is_some() { "NetCDF-4" } else { "HDF5" },
        ..walk.dataset
    })
}

impl Walk<'_> {
    fn group(&mut self, prefix: &str, group: &Group) -> Result<()> {
        let (path, what) =
            (prefix.trim_end_matches('/'), format!("the group /{prefix} cannot be read"));
        ensure!(
            prefix.matches('/').count() <= DEEPEST_GROUP,
            Unsupported,
            "its groups form a cycle, or are nested above the limit of {DEEPEST_GROUP}"
        );
        let attrs = self.attributes(
            path,
            &group.attrs().or_damaged(&what)?,
            group.attr_datatypes().or_damaged(&what)?,
        );
        if path.is_empty() {
            self.dataset.attrs = attrs;
        } else {
            self.dataset.groups.push((path.into(), attrs));
        }
        let mut names = group.datasets().or_damaged(&what)?;
        names.sort();
        self.seen.extend(names.iter().map(|name| format!("{prefix}{name}")));
        for name in names {
            let path = format!("{prefix}{}", name.strip_prefix(RENAMED_PREFIX).unwrap_or(&name));
            match group
                .dataset(&name)
                .or_damaged("it cannot be read")
                .and_then(|stored| self.variable(&path, stored))
            {
                Ok(field) => self.dataset.fields.extend(field),
                Err(cause) => self
                    .dataset
                    .unreadable
                    .push((path.clone(), cause.about(&path).about(self.file))),
            }
        }
        let mut names = group.groups().or_damaged(&what)?;
        names.sort();
        names.iter().try_for_each(|name| {
            self.group(&format!("{prefix}{name}/"), &group.group(name).or_damaged(&what)?)
        })
    }

    fn attributes(
        &mut self,
        path: &str,
        values: &HashMap<String, AttrValue>,
        all: HashMap<String, Datatype>,
    ) -> Attributes {
        let mut names: Vec<String> =
            all.into_keys().filter(|name| !BOOKKEEPING.contains(&&**name)).collect();
        names.sort();
        let mut attrs = Attributes::new();
        for name in names {
            match values.get(&name).and_then(attribute) {
                Some(value) => _ = attrs.insert(name, value),
                None => self.dataset.warnings.push(format!(
                    "the attribute {name} of /{path} is neither text nor numbers, and is left out"
                )),
            }
        }
        attrs
    }

    /// `None` for what only defines a dimension.
    fn variable(&mut self, path: &str, stored: hdf5_pure::Dataset) -> Result<Option<Field>> {
        let what = "it cannot be read";
        let (values, all) =
            (stored.attrs().or_damaged(what)?, stored.attr_datatypes().or_damaged(what)?);
        if values
            .get("NAME")
            .and_then(AttrValue::as_str)
            .is_some_and(|name| name.starts_with(ONLY_A_DIMENSION))
        {
            return Ok(None);
        }
        let (kind, datatype) =
            (stored.dtype().or_damaged(what)?, stored.datatype().or_damaged(what)?);
        let (data_type, endian) = element(&kind, &datatype).ok_or_else(|| {
            error!(Unsupported, "it holds {kind}, and only numbers are supported")
        })?;
        let shape: Vec<usize> =
            stored.shape().or_damaged(what)?.into_iter().map(|length| length as usize).collect();
        checked_len(data_type, &shape).or_damaged("its shape is wrong")?;
        let mut field = values::field(self.file, path, stored, data_type, endian, &shape)?;

        if all.contains_key("DIMENSION_LIST")
            || values.get("CLASS").and_then(AttrValue::as_str) == Some("DIMENSION_SCALE")
        {
            let known = self.dimensions.take().map_or_else(|| dimensions(self.file), Ok)?;
            let dims =
                self.dimensions.insert(known).get(path).filter(|dims| dims.len() == shape.len());
            let dims = dims.ok_or_else(|| error!(Unsupported, "its dimensions cannot be read"))?;
            let is_short = dims.iter().zip(&shape).any(|(dim, &length)| dim.1 != length as u64);
            ensure!(
                !is_short,
                Unsupported,
                "it has shape {shape:?}, and was not written to the end of its dimensions"
            );
            field = field.with_dims(dims.iter().map(|dim| &dim.0));
        }
        Ok(Some(field.with_attrs(self.attributes(path, &values, all))))
    }
}

fn attribute(value: &AttrValue) -> Option<Value> {
    let texts = || Some(value.as_strings()?.iter().map(|text| text.as_str().into()).collect());
    let floats = || Some(value.to_f64s()?.into_iter().map(number).collect());
    let signed = || Some(value.to_i64s()?.into_iter().map(Value::from).collect());
    let unsigned = || Some(value.to_u64s()?.into_iter().map(Value::from).collect());
    texts().or_else(signed).or_else(unsigned).or_else(floats).map(one_or_all)
}

/// Booleans and complex numbers are as h5py writes them.
fn element(kind: &DType, datatype: &Datatype) -> Option<(DataType, Endian)> {
    let endian = |order| match order {
        DatatypeByteOrder::LittleEndian => Some(Endian::Little),
        DatatypeByteOrder::BigEndian => Some(Endian::Big),
        DatatypeByteOrder::Vax => None,
    };
    let size = datatype.type_size() as usize;
    let (letter, order) = match (kind, datatype) {
        (DType::I8 | DType::I16 | DType::I32 | DType::I64, Datatype::FixedPoint(own)) => {
            ('i', own.byte_order())
        }
        (DType::U8 | DType::U16 | DType::U32 | DType::U64, Datatype::FixedPoint(own)) => {
            ('u', own.byte_order())
        }
        (DType::F32 | DType::F64, Datatype::FloatingPoint(own)) => ('f', own.byte_order()),
        (_, Datatype::FloatingPoint(own)) if size == 2 && own.layout().mantissa_size() == 10 => {
            ('f', own.byte_order())
        }
        (DType::Enum(names), _) if *names == ["FALSE", "TRUE"] => {
            ('b', DatatypeByteOrder::LittleEndian)
        }
        (_, Datatype::Complex(own)) => ('c', own.component().byte_order()),
        (DType::Compound(_), Datatype::Compound { members, .. }) => match &members[..] {
            [real, imaginary]
                if (&*real.name, &*imaginary.name, real.byte_offset) == ("r", "i", 0)
                    && real.datatype == imaginary.datatype =>
            {
                let Datatype::FloatingPoint(part) = &real.datatype else { return None };
                (
                    'c',
                    Some(part.byte_order())
                        .filter(|_| 2 * real.datatype.type_size() as usize == size)?,
                )
            }
            _ => return None,
        },
        _ => return None,
    };
    DataType::from_kind(letter, size).zip(endian(order))
}
