//! Classic NetCDF. The library reads the header, and the values are plain arrays in the file.

use std::sync::Arc;

use fieldpack_array::{DataType, Endian, Layout, Region, ViewMut, checked_len};
use fieldpack_dataset::{Attributes, Dataset, DenseFile, Field, Source, number};
use fieldpack_runtime::{Context, InputFile, Result, bail, ensure};
use netcdf_reader::{
    FileStorage, NcAttrValue, NcAttribute, NcFile, NcGroup, NcMetadataMode, NcOpenOptions, NcType,
    NcVariable,
};
use serde_json::{Number, Value};

pub const MAGIC: &[u8] = b"CDF";

fn headers(file: &Arc<InputFile>) -> Result<NcGroup> {
    let storage = FileStorage::open(file.path()).or_damaged("it cannot be opened")?;
    let options = NcOpenOptions {
        metadata_mode: NcMetadataMode::Lossy,
        ..NcOpenOptions::default()
    };
    let opened = NcFile::from_storage_with_options(Arc::new(storage), options);
    opened
        .and_then(|file| file.root_group().cloned())
        .or_damaged("its NetCDF header cannot be read")
}

/// One value stands for itself, as in other NetCDF readers.
pub(super) fn one_or_all(mut values: Vec<Value>) -> Value {
    if values.len() == 1 {
        values.remove(0)
    } else {
        values.into()
    }
}

fn attributes(attributes: &[NcAttribute]) -> Attributes {
    let value =
        |value: &NcAttrValue| match (value, value.as_f64_vec().unwrap_or_default().into_iter()) {
            (NcAttrValue::Chars(text), _) => text.trim_end_matches('\0').into(),
            (NcAttrValue::Int64s(values), _) => {
                one_or_all(values.iter().map(|&value| value.into()).collect())
            }
            (NcAttrValue::UInt64s(values), _) => {
                one_or_all(values.iter().map(|&value| value.into()).collect())
            }
            (NcAttrValue::Floats(_) | NcAttrValue::Doubles(_), values) => {
                one_or_all(values.map(number).collect())
            }
            (_, values) => one_or_all(values.map(|value| (value as i64).into()).collect()),
        };
    attributes
        .iter()
        .map(|attribute| (attribute.name.clone(), value(&attribute.value)))
        .collect()
}

pub fn open_classic(file: &Arc<InputFile>) -> Result<Dataset> {
    let root = headers(file)?;
    let record_size = netcdf_reader::classic::data::compute_record_stride(&root.variables)
        .or_damaged("its records are too large")?;
    let mut dataset = Dataset {
        name: file.to_string(),
        format: "NetCDF",
        attrs: attributes(&root.attributes),
        ..Dataset::default()
    };
    for variable in &root.variables {
        match classic_variable(file, variable, record_size)
            .about(&variable.name)
            .about(file)
        {
            Ok(field) => dataset.fields.push(field),
            Err(cause) => {
                dataset.unreadable.insert(variable.name.clone(), cause);
            }
        }
    }
    Ok(dataset)
}

fn classic_variable(
    file: &Arc<InputFile>,
    variable: &NcVariable,
    record_size: u64,
) -> Result<Field> {
    let data_type = match variable.dtype {
        NcType::Byte => DataType::I8,
        NcType::Short => DataType::I16,
        NcType::Int => DataType::I32,
        NcType::Int64 => DataType::I64,
        NcType::UByte => DataType::U8,
        NcType::UShort => DataType::U16,
        NcType::UInt => DataType::U32,
        NcType::UInt64 => DataType::U64,
        NcType::Float => DataType::F32,
        NcType::Double => DataType::F64,
        _ => bail!(Unsupported, "it holds text, and only numbers are supported"),
    };
    let shape: Vec<usize> = variable
        .shape()
        .into_iter()
        .map(|length| length as usize)
        .collect();
    checked_len(data_type, &shape).or_damaged("its shape is wrong")?;
    // Each record has one slab of every record variable in turn.
    let slab = Layout::c_order(data_type, &shape[usize::from(variable.is_record_var)..]);
    let (records, offset) = (
        if variable.is_record_var { shape[0] } else { 1 },
        variable.data_offset,
    );
    let end = offset
        .saturating_add(record_size.saturating_mul(records.saturating_sub(1) as u64))
        .saturating_add((slab.len() * data_type.size()) as u64);
    ensure!(
        shape.contains(&0) || end <= file.size(),
        Damaged,
        "the file is truncated: it has {} bytes, and needs {end}",
        file.size()
    );

    let first = DenseFile {
        file: file.clone(),
        offset,
        layout: slab,
        endian: Endian::Big,
    };
    let field = if variable.is_record_var {
        Field::new(
            &variable.name,
            data_type,
            &shape,
            Records { first, record_size },
        )
    } else {
        Field::new(&variable.name, data_type, &shape, first)
    };
    let mut field = field
        .with_dims(variable.dimensions.iter().map(|dim| &dim.name))
        .with_attrs(attributes(&variable.attributes));
    if !field.attrs().contains_key("_FillValue") {
        field.meaning.set_unwritten(default_fill(data_type));
    }
    Ok(field)
}

/// What NetCDF has where nothing was written, unless a variable declares another value. Those of
/// 8 and 16 bits are left out, since packed data often uses them as values.
pub(super) fn default_fill(data_type: DataType) -> Option<Number> {
    match data_type {
        DataType::I32 => Some((i32::MIN + 1).into()),
        DataType::U32 => Some(u32::MAX.into()),
        DataType::I64 => Some((i64::MIN + 2).into()),
        DataType::U64 => Some((u64::MAX - 1).into()),
        DataType::F32 | DataType::F64 => Number::from_f64(9.969_209_968_386_869e36),
        _ => None,
    }
}

struct Records {
    first: DenseFile,
    record_size: u64,
}

impl Source for Records {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let within = region.ranges().skip(1).collect();
        self.first.file.reading(|reader| {
            for (place, record) in region.range(0).enumerate() {
                let offset = self.first.offset + record as u64 * self.record_size;
                let slab = DenseFile {
                    offset,
                    ..self.first.clone()
                };
                slab.read_with(
                    reader,
                    &within,
                    &mut output.map(|layout| layout.slab(place)),
                )?;
            }
            Ok(())
        })
    }
}
