//! The table of view formats against the driver's own enum.

use cudarc::driver::sys::CUresourceViewFormat::{self, *};
use fieldpack_array::NumberKind;
use fieldpack_texture::{BlockFormat, Storage, ViewFormat};

#[rustfmt::skip]
const DRIVER_FORMATS: [CUresourceViewFormat; 35] = [
    CU_RES_VIEW_FORMAT_NONE,
    CU_RES_VIEW_FORMAT_UINT_1X8, CU_RES_VIEW_FORMAT_UINT_2X8, CU_RES_VIEW_FORMAT_UINT_4X8,
    CU_RES_VIEW_FORMAT_SINT_1X8, CU_RES_VIEW_FORMAT_SINT_2X8, CU_RES_VIEW_FORMAT_SINT_4X8,
    CU_RES_VIEW_FORMAT_UINT_1X16, CU_RES_VIEW_FORMAT_UINT_2X16, CU_RES_VIEW_FORMAT_UINT_4X16,
    CU_RES_VIEW_FORMAT_SINT_1X16, CU_RES_VIEW_FORMAT_SINT_2X16, CU_RES_VIEW_FORMAT_SINT_4X16,
    CU_RES_VIEW_FORMAT_UINT_1X32, CU_RES_VIEW_FORMAT_UINT_2X32, CU_RES_VIEW_FORMAT_UINT_4X32,
    CU_RES_VIEW_FORMAT_SINT_1X32, CU_RES_VIEW_FORMAT_SINT_2X32, CU_RES_VIEW_FORMAT_SINT_4X32,
    CU_RES_VIEW_FORMAT_FLOAT_1X16, CU_RES_VIEW_FORMAT_FLOAT_2X16, CU_RES_VIEW_FORMAT_FLOAT_4X16,
    CU_RES_VIEW_FORMAT_FLOAT_1X32, CU_RES_VIEW_FORMAT_FLOAT_2X32, CU_RES_VIEW_FORMAT_FLOAT_4X32,
    CU_RES_VIEW_FORMAT_UNSIGNED_BC1, CU_RES_VIEW_FORMAT_UNSIGNED_BC2,
    CU_RES_VIEW_FORMAT_UNSIGNED_BC3,
    CU_RES_VIEW_FORMAT_UNSIGNED_BC4, CU_RES_VIEW_FORMAT_SIGNED_BC4,
    CU_RES_VIEW_FORMAT_UNSIGNED_BC5, CU_RES_VIEW_FORMAT_SIGNED_BC5,
    CU_RES_VIEW_FORMAT_UNSIGNED_BC6H, CU_RES_VIEW_FORMAT_SIGNED_BC6H,
    CU_RES_VIEW_FORMAT_UNSIGNED_BC7,
];

/// What the driver would call a format, going by how it stores its texels.
fn driver_suffix(format: ViewFormat) -> String {
    match format.storage() {
        None => "NONE".into(),
        Some(Storage::Plain(data_type)) => {
            let kind = match data_type.kind() {
                NumberKind::Unsigned => "UINT",
                NumberKind::Signed => "SINT",
                _ => "FLOAT",
            };
            format!(
                "{kind}_{}X{}",
                format.channels().unwrap(),
                8 * data_type.size()
            )
        }
        Some(Storage::Block(block)) => block_suffix(block),
    }
}

fn block_suffix(format: BlockFormat) -> String {
    let sign = if format.is_signed() {
        "SIGNED"
    } else {
        "UNSIGNED"
    };
    let family = format!("{format:?}").replace("Signed", "").to_uppercase();
    format!("{sign}_{family}")
}

#[test]
fn each_format_has_the_drivers_value_and_meaning() {
    assert_eq!(ViewFormat::all().count(), DRIVER_FORMATS.len());
    for (ours, theirs) in ViewFormat::all().zip(DRIVER_FORMATS) {
        assert_eq!(ours.value(), theirs as u32);
        assert_eq!(
            format!("CU_RES_VIEW_FORMAT_{}", driver_suffix(ours)),
            format!("{theirs:?}")
        );
        assert_eq!(ours.name().parse(), Ok(ours));
        assert_eq!(ours.to_string().parse(), Ok(ours));
    }
}
