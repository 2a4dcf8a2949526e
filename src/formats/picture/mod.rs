//! PNG, JPEG and Netpbm pictures, with the channels and values that Torch7 reads from them.

mod jpeg;
mod lossless;

use crate::dtype::{DType, Element};
use crate::error::{Result, bail, ensure};
use crate::host;
use crate::tensor::Tensor;
use crate::view::{Place, View};

/// A few bytes of header can ask for any amount of memory.
const MOST_BYTES: u64 = 1 << 30;

/// Rows of pixels, each with all its channels. A sample has one byte, or two in native order.
struct Pixels {
    /// Channels, height and width.
    sizes: [usize; 3],
    samples: Vec<u8>,
    warning: Option<String>,
}

pub struct Picture {
    pub planes: Tensor,
    /// What is wrong with a file that could still be read.
    pub warning: Option<String>,
}

fn check_size([_, height, width]: [usize; 3], bytes: u64) -> Result<()> {
    ensure!(bytes > 0, "the picture has no pixels");
    ensure!(bytes <= MOST_BYTES, "a picture of {width} x {height} pixels is too large");
    Ok(())
}

/// Channels, height and width.
pub fn sizes(file: &[u8]) -> Result<[usize; 3]> {
    if file.starts_with(jpeg::MAGIC) { jpeg::sizes(file) } else { lossless::sizes(file) }
}

/// Copies each channel of the pixels into its plane. `value` takes a level, and that of white.
fn separate<T: Element>(planes: &View, samples: &[u8], value: impl Fn(usize, usize) -> T) {
    let (channels, count) = (planes.sizes()[0], planes.count());
    let of_byte: [T; 256] = std::array::from_fn(|level| value(level, 255));
    for (channel, plane) in planes.elements().chunks_exact(count / channels).enumerate() {
        if samples.len() > count {
            for (cell, pixel) in plane.iter().zip(samples.as_chunks().0.chunks_exact(channels)) {
                cell.set(value(u16::from_ne_bytes(pixel[channel]).into(), 65535));
            }
        } else {
            for (cell, pixel) in plane.iter().zip(samples.chunks_exact(channels)) {
                cell.set(of_byte[usize::from(pixel[channel])]);
            }
        }
    }
}

/// Gives bytes, or floats or doubles from 0 to 1.
pub fn decode(file: &[u8], dtype: DType) -> Result<Picture> {
    let read = if file.starts_with(jpeg::MAGIC) { jpeg::decode } else { lossless::decode };
    let Pixels { sizes, samples, warning } = read(file)?;

    let planes = Tensor::new(Place::Host(dtype), &sizes)?;
    let view = planes.view()?;
    match dtype {
        DType::Float => separate(&view, &samples, |level, white| level as f32 / white as f32),
        DType::Double => separate(&view, &samples, |level, white| level as f64 / white as f64),
        DType::Byte => separate(&view, &samples, |level, white| (level * 256 / (white + 1)) as u8),
        _ => bail!("a picture is read as bytes, floats or doubles"),
    }
    Ok(Picture { planes, warning })
}

/// `planes` holds values from 0 to 255. Only JPEG has a `quality`.
pub fn encode(planes: &View, format: &str, quality: u8) -> Result<Vec<u8>> {
    let &[channels, height, width] = planes.sizes() else { bail!("expected a 3D tensor") };
    let fits =
        matches!((channels, format), (1..=4, "png") | (1 | 3, "jpg") | (1, "pgm") | (3, "ppm"));
    ensure!(fits, "a {} file cannot hold {channels} channels", format.to_uppercase());

    let interleaved = planes.map_layout(|layout| layout.permute([1, 2, 0]));
    let samples: Vec<u8> = host::read_all(interleaved.on_host()?)?;
    let sizes = [channels, height, width];
    match format {
        "jpg" => jpeg::encode(&samples, sizes, quality),
        _ => lossless::encode(&samples, sizes, format),
    }
}
