//! The table of view formats against the driver's own enum.

use cudarc::driver::sys::CUresourceViewFormat::{self, *};
use fieldpack_texture::{Storage, ViewFormat};

#[rustfmt::skip]
const DRIVERS: [CUresourceViewFormat; 35] = [
    CU_RES_VIEW_FORMAT_NONE,
    CU_RES_VIEW_FORMAT_UINT_1X8, CU_RES_VIEW_FORMAT_UINT_2X8, CU_RES_VIEW_FORMAT_UINT_4X8,
    CU_RES_VIEW_FORMAT_SINT_1X8, CU_RES_VIEW_FORMAT_SINT_2X8, CU_RES_VIEW_FORMAT_SINT_4X8,
    CU_RES_VIEW_FORMAT_UINT_1X16, CU_RES_VIEW_FORMAT_UINT_2X16, CU_RES_VIEW_FORMAT_UINT_4X16,
    CU_RES_VIEW_FORMAT_SINT_1X16, CU_RES_VIEW_FORMAT_SINT_2X16, CU_RES_VIEW_FORMAT_SINT_4X16,
    CU_RES_VIEW_FORMAT_UINT_1X32, CU_RES_VIEW_FORMAT_UINT_2X32, CU_RES_VIEW_FORMAT_UINT_4X32,
    CU_RES_VIEW_FORMAT_SINT_1X32, CU_RES_VIEW_FORMAT_SINT_2X32, CU_RES_VIEW_FORMAT_SINT_4X32,
    CU_RES_VIEW_FORMAT_FLOAT_1X16, CU_RES_VIEW_FORMAT_FLOAT_2X16, CU_RES_VIEW_FORMAT_FLOAT_4X16,
    CU_RES_VIEW_FORMAT_FLOAT_1X32, CU_RES_VIEW_FORMAT_FLOAT_2X32, CU_RES_VIEW_FORMAT_FLOAT_4X32,
    CU_RES_VIEW_FORMAT_UNSIGNED_BC1, CU_RES_VIEW_FORMAT_UNSIGNED_BC2, CU_RES_VIEW_FORMAT_UNSIGNED_BC3,
    CU_RES_VIEW_FORMAT_UNSIGNED_BC4, CU_RES_VIEW_FORMAT_SIGNED_BC4,
    CU_RES_VIEW_FORMAT_UNSIGNED_BC5, CU_RES_VIEW_FORMAT_SIGNED_BC5,
    CU_RES_VIEW_FORMAT_UNSIGNED_BC6H, CU_RES_VIEW_FORMAT_SIGNED_BC6H, CU_RES_VIEW_FORMAT_UNSIGNED_BC7,
];

#[test]
fn each_format_has_the_drivers_value_and_meaning() {
    assert_eq!(ViewFormat::all().count(), DRIVERS.len());
    for (ours, theirs) in ViewFormat::all().zip(DRIVERS) {
        let meaning = match ours.storage().zip(ours.channels()) {
            None => "NONE".into(),
            Some((Storage::Plain(own), channels)) => {
                let kind = ["UINT", "SINT", "FLOAT"]["uif".find(own.kind().letter()).unwrap()];
                format!("{kind}_{channels}X{}", 8 * own.size())
            }
            Some((Storage::Block { family, signed }, _)) => {
                format!(
                    "{}SIGNED_BC{family}{}",
                    if signed { "" } else { "UN" },
                    if family == 6 { "H" } else { "" }
                )
            }
        };
        assert_eq!(
            (ours.value(), format!("CU_RES_VIEW_FORMAT_{meaning}")),
            (theirs as u32, format!("{theirs:?}"))
        );
        assert_eq!(
            [ours.name().parse(), ours.to_string().parse()],
            [Ok(ours), Ok(ours)]
        );
    }
}
