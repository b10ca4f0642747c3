//! The types of HDF5's elements, which may put their bits anywhere within their bytes.

use fieldpack_array::{Array, DataType, Element, Endian, NumberKind, Region, ViewMut, with_float};
use fieldpack_dataset::{Field, Source, Tiling};
use fieldpack_runtime::Result;
use hdf5_pure::{Datatype, DatatypeByteOrder, FloatingPointType, MantissaNormalization};

/// How a dataset's elements lie in its file.
#[derive(Clone, Copy)]
pub(super) struct StoredType {
    /// For unusual bits, the unsigned integer of their size.
    pub raw: DataType,
    pub endian: Endian,
    unusual: Option<Unusual>,
}

/// Numbers that no processor has, such as those of the N-bit filter.
#[derive(Clone, Copy)]
struct Unusual {
    bits: Bits,
    /// A type that holds them all exactly.
    data_type: DataType,
}

#[derive(Clone, Copy)]
enum Bits {
    Integer {
        value: BitField,
        is_signed: bool,
    },
    Float {
        sign: BitField,
        exponent: BitField,
        mantissa: BitField,
        bias: i32,
    },
}

/// Some bits of an element, counted from the lowest. There is at least one.
#[derive(Clone, Copy)]
struct BitField {
    start: u32,
    count: u32,
}

impl BitField {
    fn new(start: impl Into<u32>, count: impl Into<u32>) -> Option<Self> {
        let field = Self {
            start: start.into(),
            count: count.into(),
        };
        (field.count > 0 && field.start + field.count <= 64).then_some(field)
    }

    fn largest(self) -> u64 {
        u64::MAX >> (64 - self.count)
    }

    fn of(self, element: u64) -> u64 {
        (element >> self.start) & self.largest()
    }
}

/// Whether it is the enumeration that h5py writes for booleans.
pub(super) fn is_boolean(datatype: &Datatype) -> bool {
    let Datatype::Enumeration { members, .. } = datatype else {
        return false;
    };
    members
        .iter()
        .map(|member| &*member.name)
        .eq(["FALSE", "TRUE"])
}

fn endian(order: DatatypeByteOrder) -> Option<Endian> {
    match order {
        DatatypeByteOrder::LittleEndian => Some(Endian::Little),
        DatatypeByteOrder::BigEndian => Some(Endian::Big),
        DatatypeByteOrder::Vax => None,
    }
}

impl StoredType {
    /// `None` for what is not numbers. Complex numbers may be as h5py writes them.
    pub(super) fn of(datatype: &Datatype) -> Option<Self> {
        let size = datatype.type_size() as usize;
        let complex = |part: &FloatingPointType| {
            let part = Self::of_float(part).filter(|part| part.unusual.is_none())?;
            let raw = DataType::from_kind(NumberKind::Complex, size)
                .filter(|_| 2 * part.raw.size() == size)?;
            Some(Self { raw, ..part })
        };
        match datatype {
            Datatype::FixedPoint(integer) => {
                let layout = integer.layout();
                let data_type = DataType::from_kind(
                    if layout.signed() {
                        NumberKind::Signed
                    } else {
                        NumberKind::Unsigned
                    },
                    size,
                )?;
                let value = BitField::new(layout.bit_offset(), layout.bit_precision())?;
                let bits = Bits::Integer {
                    value,
                    is_signed: layout.signed(),
                };
                let is_usual = value.count as usize == 8 * size;
                Self::new(
                    size,
                    integer.byte_order(),
                    Unusual { bits, data_type },
                    is_usual,
                )
            }
            Datatype::FloatingPoint(float) => Self::of_float(float),
            Datatype::Complex(whole) => complex(&whole.component()),
            Datatype::Compound { members, .. } => match &members[..] {
                [real, imaginary]
                    if (&*real.name, &*imaginary.name, real.byte_offset) == ("r", "i", 0)
                        && real.datatype == imaginary.datatype =>
                {
                    let Datatype::FloatingPoint(part) = &real.datatype else {
                        return None;
                    };
                    complex(part)
                }
                _ => None,
            },
            _ if is_boolean(datatype) && size == 1 => Some(Self {
                raw: DataType::Bool,
                endian: Endian::Little,
                unusual: None,
            }),
            _ => None,
        }
    }

    fn of_float(float: &FloatingPointType) -> Option<Self> {
        let size = float.size().get() as usize;
        let layout = float.layout();
        let sign = BitField::new(layout.sign_location(), 1u8)?;
        let exponent = BitField::new(layout.exponent_location(), layout.exponent_size())?;
        let mantissa = BitField::new(layout.mantissa_location(), layout.mantissa_size())?;
        let bias = i32::try_from(layout.exponent_bias()).ok()?;
        if layout.mantissa_normalization() != MantissaNormalization::ImpliedLeadingOne
            || exponent.count > 11
        {
            return None;
        }

        // IEEE's types, with the bits of their mantissas and their biases.
        let usual = [
            (DataType::F16, 10, 15),
            (DataType::F32, 23, 127),
            (DataType::F64, 52, 1023),
        ];
        let highest_power = exponent.largest() as i32 - 1 - bias;
        let holds_all = |&(data_type, mantissa_bits, own_bias): &(DataType, u32, i32)| {
            data_type.size() >= size
                && mantissa.count <= mantissa_bits
                && highest_power <= own_bias
                && bias <= own_bias
        };
        let (data_type, mantissa_bits, own_bias) = usual.into_iter().find(holds_all)?;
        let is_usual = data_type.size() == size
            && (mantissa.start, mantissa.count, bias) == (0, mantissa_bits, own_bias)
            && exponent.start == mantissa_bits
            && [exponent.start + exponent.count, sign.start] == [8 * size as u32 - 1; 2];
        let bits = Bits::Float {
            sign,
            exponent,
            mantissa,
            bias,
        };
        Self::new(
            size,
            float.byte_order(),
            Unusual { bits, data_type },
            is_usual,
        )
    }

    fn new(size: usize, order: DatatypeByteOrder, number: Unusual, is_usual: bool) -> Option<Self> {
        Some(Self {
            raw: if is_usual {
                number.data_type
            } else {
                DataType::from_kind(NumberKind::Unsigned, size)?
            },
            endian: endian(order)?,
            unusual: (!is_usual).then_some(number),
        })
    }

    /// The numbers that a field of `raw` elements stands for.
    pub(super) fn numbers(self, raw: Field) -> Field {
        let Some(unusual) = self.unusual else {
            return raw;
        };
        Field::new(
            &raw.name,
            unusual.data_type,
            raw.shape(),
            Widened {
                raw: raw.clone(),
                unusual,
            },
        )
    }
}

impl Unusual {
    /// Makes `output`, which is one element of `data_type`, the number in `element`.
    fn widen(self, element: u64, output: &mut [u8]) {
        match self.bits {
            Bits::Integer { value, is_signed } => {
                let at_the_top = value.of(element) << (64 - value.count);
                let extended = (at_the_top as i64 >> (64 - value.count)) as u64;
                let integer = if is_signed {
                    extended
                } else {
                    value.of(element)
                };
                output.copy_from_slice(&integer.to_le_bytes()[..output.len()]);
            }
            Bits::Float {
                sign,
                exponent,
                mantissa,
                bias,
            } => {
                let fraction = mantissa.of(element) as f64 / (mantissa.largest() + 1) as f64;
                let magnitude = match exponent.of(element) {
                    0 => fraction * 2f64.powi(1 - bias),
                    all_ones if all_ones == exponent.largest() => {
                        if fraction == 0.0 {
                            f64::INFINITY
                        } else {
                            f64::NAN
                        }
                    }
                    biased => (1.0 + fraction) * 2f64.powi(biased as i32 - bias),
                };
                let float = if sign.of(element) == 1 {
                    -magnitude
                } else {
                    magnitude
                };
                with_float!(self.data_type, T => {
                    output.copy_from_slice(bytemuck::bytes_of(&<T as Element>::from_f64(float)));
                });
            }
        }
    }
}

struct Widened {
    raw: Field,
    unusual: Unusual,
}

impl Source for Widened {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let raw = self.raw.read(region)?;
        let mut numbers = Array::zeros(self.unusual.data_type, &region.shape)?;
        let elements = raw.bytes().chunks(raw.data_type().size());
        for (bytes, number) in elements.zip(
            numbers
                .bytes_mut()
                .chunks_mut(self.unusual.data_type.size()),
        ) {
            let mut element = [0; 8];
            element[..bytes.len()].copy_from_slice(bytes);
            self.unusual.widen(u64::from_le_bytes(element), number);
        }
        output.copy_from(&numbers.view());
        Ok(())
    }

    fn tiling(&self) -> Option<Tiling> {
        Some(self.raw.tiling())
    }
}
