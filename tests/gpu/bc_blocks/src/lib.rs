//! Decodes BC blocks for the stand-in driver.

#![allow(unsafe_code)]

type FloatDecoder = fn(&[u8], &mut [f32], usize, bool);

/// One channel of one texel of a block, whose format is given by its value as a resource view.
#[unsafe(no_mangle)]
pub extern "C" fn bc_channel(format: u32, block: &[u8; 16], texel: usize, channel: usize) -> f32 {
    let (decode, channels): (FloatDecoder, _) = match format {
        0x1c | 0x1d => (bcdec_rs::bc4_float, 1),
        0x1e | 0x1f => (bcdec_rs::bc5_float, 2),
        0x20 | 0x21 => (bcdec_rs::bc6h_float, 3),
        _ => {
            let mut bytes = [0; 64];
            let decoders = [bcdec_rs::bc1, bcdec_rs::bc2, bcdec_rs::bc3, bcdec_rs::bc7];
            decoders[(format as usize - 0x19).min(3)](block, &mut bytes, 16);
            return f32::from(bytes[4 * texel + channel]) / 255.0;
        }
    };
    let mut floats = [0.0; 48];
    decode(block, &mut floats, 4 * channels, format % 2 == 1);
    if channel < channels {
        floats[channels * texel + channel]
    } else {
        0.0
    }
}
