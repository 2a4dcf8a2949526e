//! PNG, JPEG and Netpbm pictures, with the channels and values that Torch7 reads from them.

mod jpeg;
mod lossless;

use crate::dtype::DType;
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
    /// Channels of bytes, or of ints for 16 bits.
    pub planes: Tensor,
    pub white: f64,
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

pub fn decode(file: &[u8]) -> Result<Picture> {
    let read = if file.starts_with(jpeg::MAGIC) { jpeg::decode } else { lossless::decode };
    let Pixels { sizes, mut samples, warning } = read(file)?;

    let wide = samples.len() > sizes.iter().product();
    let planes = Tensor::new(Place::Host(if wide { DType::Int } else { DType::Byte }), &sizes)?;
    let interleaved = planes.view()?.map_layout(|layout| layout.permute([1, 2, 0]));
    let out = interleaved.on_host()?;
    if wide {
        let mut words = samples.as_chunks().0.iter().map(|&word| u16::from_ne_bytes(word));
        host::fill_with(out, || words.next().unwrap_or_default().into());
    } else {
        host::Cursor::new(out).write(&mut samples);
    }
    Ok(Picture { planes, white: if wide { 65535.0 } else { 255.0 }, warning })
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
