//! PNG and Netpbm.

use std::io::Cursor;

use image::codecs::png::{PngDecoder, PngEncoder};
use image::codecs::pnm::{PnmDecoder, PnmEncoder, PnmHeader, PnmSubtype, SampleEncoding};
use image::{ExtendedColorType, ImageDecoder, ImageEncoder, ImageError, ImageFormat, Limits};

use super::{MOST_BYTES, Pixels, check_size};
use crate::error::{Error, Result, bail};
use crate::host;

/// Where a PNG file has its colour type, and that type's bit for a channel of alpha.
const PNG_COLOR_TYPE: usize = 25;
const PNG_HAS_ALPHA: u8 = 4;

struct Source<'a> {
    decoder: Box<dyn ImageDecoder + 'a>,
    sizes: [usize; 3],
    netpbm: Option<PnmHeader>,
}

fn failed(error: ImageError) -> Error {
    Error::Invalid(error.to_string())
}

fn open(file: &[u8]) -> Result<Source<'_>> {
    let (decoder, netpbm): (Box<dyn ImageDecoder>, _) = match image::guess_format(file) {
        Ok(ImageFormat::Png) => {
            let mut limits = Limits::default();
            limits.max_alloc = Some(MOST_BYTES);
            // The words are those that Torch7's callers look for.
            let decoder = PngDecoder::with_limits(Cursor::new(file), limits)
                .or_else(|error| bail!("bad PNG header (Error during init_io): {error}"))?;
            (Box::new(decoder), None)
        }
        Ok(ImageFormat::Pnm) => {
            let open = || PnmDecoder::new(Cursor::new(file)).map_err(failed);
            (Box::new(open()?), Some(open()?.into_inner().1))
        }
        _ => bail!("unable to determine image type for file: not a PNG, JPEG, PPM or PGM file"),
    };
    // The decoder turns a PNG's transparent colour into alpha, which Torch7 does not.
    let colors = decoder.color_type();
    let added = netpbm.is_none() && colors.has_alpha() && file[PNG_COLOR_TYPE] & PNG_HAS_ALPHA == 0;
    let channels = usize::from(colors.channel_count()) - usize::from(added);
    let (width, height) = decoder.dimensions();
    Ok(Source { decoder, sizes: [channels, height as usize, width as usize], netpbm })
}

pub fn sizes(file: &[u8]) -> Result<[usize; 3]> {
    Ok(open(file)?.sizes)
}

/// The decoder stretches samples to 255 and rounds. Torch7 leaves binary samples as they are, and
/// rounds those of a text file down.
fn restore_levels(samples: &mut [u8], header: &PnmHeader) {
    let (PnmSubtype::Graymap(encoding) | PnmSubtype::Pixmap(encoding)) = header.subtype() else {
        return;
    };
    let most @ 1..255 = header.maximal_sample() else { return };
    for sample in samples {
        let stored = (u32::from(*sample) * most + 127) / 255;
        *sample =
            if encoding == SampleEncoding::Ascii { stored * 255 / most } else { stored } as u8;
    }
}

pub fn decode(file: &[u8]) -> Result<Pixels> {
    let Source { decoder, sizes, netpbm } = open(file)?;
    let colors = decoder.color_type();
    check_size(sizes, decoder.total_bytes())?;
    let mut samples = host::vector(0u8, decoder.total_bytes() as usize)?;
    decoder.read_image(&mut samples).map_err(failed)?;

    let decoded = usize::from(colors.bytes_per_pixel());
    let wanted = decoded / usize::from(colors.channel_count()) * sizes[0];
    if wanted < decoded {
        let mut keeps = (0..decoded).map(|byte| byte < wanted).cycle();
        samples.retain(|_| keeps.next() == Some(true));
    }
    if let Some(header) = netpbm {
        restore_levels(&mut samples, &header);
    }
    Ok(Pixels { sizes, samples, warning: None })
}

pub fn encode(
    samples: &[u8],
    [channels, height, width]: [usize; 3],
    format: &str,
) -> Result<Vec<u8>> {
    use ExtendedColorType::{L8, La8, Rgb8, Rgba8};
    let colors = [L8, La8, Rgb8, Rgba8][channels - 1];
    let (Ok(width), Ok(height)) = (u32::try_from(width), u32::try_from(height)) else {
        bail!("a picture of {width} x {height} pixels is too large")
    };
    let mut file = Vec::new();
    let netpbm = if channels == 1 { PnmSubtype::Graymap } else { PnmSubtype::Pixmap };
    match format {
        "png" => PngEncoder::new(&mut file).write_image(samples, width, height, colors),
        _ => PnmEncoder::new(&mut file)
            .with_subtype(netpbm(SampleEncoding::Binary))
            .write_image(samples, width, height, colors),
    }
    .map_err(failed)?;
    Ok(file)
}
