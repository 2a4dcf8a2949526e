//! PNG, JPEG and Netpbm pictures.

use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::codecs::pnm::{PnmEncoder, PnmSubtype, SampleEncoding};
use image::{ExtendedColorType, ImageDecoder, ImageEncoder, ImageError, ImageReader, Limits};

use crate::dtype::DType;
use crate::error::{Error, Result, bail, ensure};
use crate::host::{self, Host};
use crate::tensor::{Place, Resolve, Tensor, View};

/// A few bytes of header can ask for any amount of memory.
const MOST_BYTES: u64 = 1 << 30;

fn failed(error: ImageError) -> Error {
    Error::Invalid(error.to_string())
}

fn open(bytes: &[u8]) -> Result<impl ImageDecoder> {
    let Ok(format) = image::guess_format(bytes) else { bail!("not a PNG, JPEG, PPM or PGM file") };
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    let mut limits = Limits::default();
    limits.max_alloc = Some(MOST_BYTES);
    reader.limits(limits);
    reader.into_decoder().map_err(failed)
}

fn sizes_of(decoder: &impl ImageDecoder) -> [usize; 3] {
    let (width, height) = decoder.dimensions();
    [decoder.color_type().channel_count().into(), height as usize, width as usize]
}

/// Channels, height and width.
pub fn sizes(bytes: &[u8]) -> Result<[usize; 3]> {
    Ok(sizes_of(&open(bytes)?))
}

/// Channels of bytes, or of ints for 16 bits, and the value that stands for white.
pub fn decode(bytes: &[u8]) -> Result<(Tensor, f64)> {
    let decoder = open(bytes)?;
    let (sizes @ [_, height, width], len) = (sizes_of(&decoder), decoder.total_bytes());
    ensure!(len > 0, "the picture has no pixels");
    ensure!(len <= MOST_BYTES, "a picture of {width} x {height} pixels is too large");
    let mut pixels = host::vector(0u8, len as usize)?;
    decoder.read_image(&mut pixels).map_err(failed)?;

    let wide = pixels.len() > sizes.iter().product();
    let planes = Tensor::new(Place::Host(if wide { DType::Int } else { DType::Byte }), &sizes)?;
    let interleaved = planes.view()?.map_layout(|layout| layout.permute([1, 2, 0]));
    let out = Host.array(&interleaved)?;
    if wide {
        let mut words = pixels.as_chunks().0.iter().map(|&word| u16::from_ne_bytes(word));
        host::fill_with(out, || words.next().unwrap_or_default().into());
    } else {
        host::Cursor::new(out).write(&mut pixels);
    }
    Ok((planes, if wide { 65535.0 } else { 255.0 }))
}

/// `planes` holds values from 0 to 255. Only JPEG has a `quality`.
pub fn encode(planes: &View, format: &str, quality: u8) -> Result<Vec<u8>> {
    let &[channels, height, width] = planes.sizes() else { bail!("expected a 3D tensor") };
    let colors = match (channels, format) {
        (1, "png" | "jpg" | "pgm") => ExtendedColorType::L8,
        (2, "png") => ExtendedColorType::La8,
        (3, "png" | "jpg" | "ppm") => ExtendedColorType::Rgb8,
        (4, "png") => ExtendedColorType::Rgba8,
        _ => bail!("a {} file cannot hold {channels} channels", format.to_uppercase()),
    };
    let (Ok(width), Ok(height)) = (u32::try_from(width), u32::try_from(height)) else {
        bail!("a picture of {width} x {height} pixels is too large")
    };
    let interleaved = planes.map_layout(|layout| layout.permute([1, 2, 0]));
    let pixels: Vec<u8> = host::read_all(Host.array(&interleaved)?)?;

    let mut file = Vec::new();
    let netpbm = if channels == 1 { PnmSubtype::Graymap } else { PnmSubtype::Pixmap };
    match format {
        "png" => PngEncoder::new(&mut file).write_image(&pixels, width, height, colors),
        "jpg" => JpegEncoder::new_with_quality(&mut file, quality)
            .write_image(&pixels, width, height, colors),
        _ => PnmEncoder::new(&mut file)
            .with_subtype(netpbm(SampleEncoding::Binary))
            .write_image(&pixels, width, height, colors),
    }
    .map_err(failed)?;
    Ok(file)
}
