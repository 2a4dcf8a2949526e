//! JPEG. The crate computes as libjpeg does, so pixels are Torch7's to the bit.

use libjpeg_turbo_rs::decode::color::ycbcr_to_rgb_pixel;
use libjpeg_turbo_rs::{
    ColorSpace, DecodeLimits, DecodeWarning, Decoder, JpegError, PixelFormat, Subsampling,
};

use super::{Pixels, check_size};
use crate::error::{Error, Result, ensure};
use crate::host;

pub const MAGIC: &[u8] = &[0xFF, 0xD8, 0xFF];
const END: [u8; 2] = [0xFF, 0xD9];

fn failed(error: JpegError) -> Error {
    Error::Invalid(format!("bad JPEG file: {error}"))
}

fn sizes_of(decoder: &Decoder) -> [usize; 3] {
    let frame = decoder.header();
    [frame.components.len(), frame.height.into(), frame.width.into()]
}

pub fn sizes(file: &[u8]) -> Result<[usize; 3]> {
    Ok(sizes_of(&Decoder::new_header_only(file, DecodeLimits::default()).map_err(failed)?))
}

fn describe(warning: &DecodeWarning) -> String {
    match warning {
        DecodeWarning::TruncatedData { .. } => "corrupt JPEG data: a segment ends early".into(),
        DecodeWarning::ExtraneousData { bytes } => {
            format!("corrupt JPEG data: {bytes} extraneous bytes before a marker")
        }
        DecodeWarning::HuffmanError { .. } => "corrupt JPEG data: bad Huffman code".into(),
        other => format!("corrupt JPEG data: {other:?}"),
    }
}

/// What is missing or damaged comes out grey, with a warning.
pub fn decode(file: &[u8]) -> Result<Pixels> {
    // An end marker lets the scans that did arrive be read.
    let ended = [file, &END].concat();
    let decoder =
        Decoder::new(&ended).map_err(failed)?.with_lenient(true).with_block_smoothing(true);
    let sizes = sizes_of(&decoder);
    let len = sizes.iter().map(|&size| size as u64).product();
    check_size(sizes, len)?;

    let (samples, warnings) = match samplings(&decoder)[..] {
        [_] | [[1 | 2, 1 | 2], [1, 1], [1, 1]] => {
            let picture = decoder.decode_image().map_err(failed)?;
            (picture.data, picture.warnings)
        }
        _ => compose(decoder)?,
    };
    ensure!(samples.len() as u64 == len, "this kind of JPEG file is not supported");
    let warning = if has_end(file) {
        warnings.first().map(describe)
    } else {
        Some("premature end of JPEG file".into())
    };
    Ok(Pixels { sizes, samples, warning })
}

/// Each component's relative resolution, down and across.
fn samplings(decoder: &Decoder) -> Vec<[usize; 2]> {
    let components = decoder.header().components.iter();
    components.map(|it| [it.vertical_sampling.into(), it.horizontal_sampling.into()]).collect()
}

/// For each pixel along an axis, its nearest sample, and the one that has a quarter's share in it.
fn taps(len: usize, sampling: usize, finest: usize, blends: bool) -> Vec<[usize; 2]> {
    let last = (len * sampling).div_ceil(finest) - 1;
    let tap = |pixel: usize| {
        let near = pixel * sampling / finest;
        let far = if pixel.is_multiple_of(2) { near.saturating_sub(1) } else { last.min(near + 1) };
        [near, if blends && finest > sampling { far } else { near }]
    };
    (0..len).map(tap).collect()
}

/// Makes pixels from the planes of a file with CMYK or with unusual resolutions, not all of which
/// the crate can enlarge.
fn compose(decoder: Decoder) -> Result<(Vec<u8>, Vec<DecodeWarning>)> {
    let [channels, height, width] = sizes_of(&decoder);
    let (samplings, space) = (samplings(&decoder), decoder.jpeg_color_space());
    let finest = [0, 1].map(|axis| samplings.iter().map(|it| it[axis]).max().unwrap_or(1));
    let (raw, warnings) = decoder.decode_raw_with_warnings().map_err(failed)?;
    let mut samples = host::vector(0u8, channels * height * width)?;

    for (channel, &[down, across]) in samplings.iter().enumerate() {
        // libjpeg interpolates only where it doubles, and repeats samples otherwise.
        let blends = finest[0] <= 2 * down && finest[1] <= 2 * across;
        let rows = taps(height, down, finest[0], blends);
        let columns = taps(width, across, finest[1], blends);
        let (plane, stride) = (&raw.planes[channel], raw.plane_widths[channel]);
        for (i, sample) in samples[channel..].iter_mut().step_by(channels).enumerate() {
            let [near, far] = rows[i / width].map(|row| {
                let [near, far] = columns[i % width].map(|column| plane[row * stride + column]);
                3 * u16::from(near) + u16::from(far)
            });
            // Its rounding alternates, so as to have no bias.
            let bias = match (down < finest[0], across < finest[1]) {
                (true, true) => 8 - i % width % 2,
                (true, false) => 4 + 4 * (i / width % 2),
                (false, _) => 4 + 4 * (i % width % 2),
            };
            *sample = ((3 * near + far + bias as u16) / 16) as u8;
        }
    }
    if matches!(space, ColorSpace::YCbCr | ColorSpace::Ycck) {
        for pixel in samples.chunks_exact_mut(channels) {
            let rgb: [u8; 3] = ycbcr_to_rgb_pixel(pixel[0], pixel[1], pixel[2]).into();
            pixel[..3].copy_from_slice(&if channels == 4 { rgb.map(|level| !level) } else { rgb });
        }
    }
    Ok((samples, warnings))
}

/// Whether the markers lead to the picture's end. Those of a thumbnail lie inside a segment.
fn has_end(mut rest: &[u8]) -> bool {
    loop {
        rest = match *rest {
            [0xFF, 0xD9, ..] => return true,
            [0xFF, 0xC0..=0xCF | 0xDA..=0xFE, high, low, ..] => {
                rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default()
            }
            [_, ref tail @ ..] => tail,
            [] => return false,
        };
    }
}

/// Halves the resolution of the colours, as libjpeg does by default.
pub fn encode(
    samples: &[u8],
    [channels, height, width]: [usize; 3],
    quality: u8,
) -> Result<Vec<u8>> {
    let (format, subsampling) = match channels {
        1 => (PixelFormat::Grayscale, Subsampling::S444),
        _ => (PixelFormat::Rgb, Subsampling::S420),
    };
    libjpeg_turbo_rs::compress(samples, width, height, format, quality.max(1), subsampling)
        .map_err(|error| Error::Invalid(error.to_string()))
}
