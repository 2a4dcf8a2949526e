//! Colour spaces, a pixel at a time. RGB, hue, saturation and lightness go from 0 to 1.

use super::Planes;
use crate::dtype::DType;
use crate::error::{Result, bail, ensure};
use crate::view::View;

type Pixel = [f64; 3];
type Matrix = [Pixel; 3];
type Conversion = fn(Pixel) -> Pixel;

const YUV_OF_RGB: Matrix =
    [[0.299, 0.587, 0.114], [-0.14713, -0.28886, 0.436], [0.615, -0.51499, -0.10001]];
const RGB_OF_YUV: Matrix = [[1.0, 0.0, 1.13983], [1.0, -0.39465, -0.58060], [1.0, 2.03211, 0.0]];
const XYZ_OF_RGB: Matrix = [
    [0.412453, 0.357580, 0.180423],
    [0.212671, 0.715160, 0.072169],
    [0.019334, 0.119193, 0.950227],
];
const RGB_OF_XYZ: Matrix = [
    [3.2404542, -1.5371385, -0.4985314],
    [-0.9692660, 1.8760108, 0.0415560],
    [0.0556434, -0.2040259, 1.0572252],
];
/// D65.
const WHITE: Pixel = [0.950456, 1.0, 1.088754];
/// Where CIELAB's curve turns from a line into a cube root.
const KNEE: f64 = 6.0 / 29.0;

fn times(matrix: &Matrix, [a, b, c]: Pixel) -> Pixel {
    matrix.map(|row| row[0] * a + row[1] * b + row[2] * c)
}

/// The hue, and the smallest and largest component.
fn hexagon([red, green, blue]: Pixel) -> Pixel {
    let (low, high) = (red.min(green).min(blue), red.max(green).max(blue));
    let sixths = match high {
        _ if high == low => 0.0,
        _ if high == red => ((green - blue) / (high - low)).rem_euclid(6.0),
        _ if high == green => (blue - red) / (high - low) + 2.0,
        _ => (red - green) / (high - low) + 4.0,
    };
    [sixths / 6.0, low, high]
}

fn from_hexagon(hue: f64, low: f64, high: f64) -> Pixel {
    [5.0, 3.0, 1.0].map(|phase| {
        let k = (phase + 6.0 * hue).rem_euclid(6.0);
        high - (high - low) * k.min(4.0 - k).clamp(0.0, 1.0)
    })
}

fn ratio(chroma: f64, range: f64) -> f64 {
    if chroma == 0.0 { 0.0 } else { chroma / range }
}

fn hsv_of_rgb(pixel: Pixel) -> Pixel {
    let [hue, low, high] = hexagon(pixel);
    [hue, ratio(high - low, high), high]
}

fn hsl_of_rgb(pixel: Pixel) -> Pixel {
    let [hue, low, high] = hexagon(pixel);
    [hue, ratio(high - low, 1.0 - (low + high - 1.0).abs()), (low + high) / 2.0]
}

fn rgb_of_hsl([hue, saturation, lightness]: Pixel) -> Pixel {
    let reach = saturation * lightness.min(1.0 - lightness);
    from_hexagon(hue, lightness - reach, lightness + reach)
}

fn lab_of_rgb(pixel: Pixel) -> Pixel {
    let linear = |v: f64| if v <= 0.04045 { v / 12.92 } else { ((v + 0.055) / 1.055).powf(2.4) };
    let curve =
        |v: f64| if v > KNEE.powi(3) { v.cbrt() } else { v / (3.0 * KNEE * KNEE) + 4.0 / 29.0 };
    let xyz = times(&XYZ_OF_RGB, pixel.map(linear));
    let [x, y, z] = [0, 1, 2].map(|i| curve(xyz[i] / WHITE[i]));
    [116.0 * y - 16.0, 500.0 * (x - y), 200.0 * (y - z)]
}

fn rgb_of_lab([lightness, a, b]: Pixel) -> Pixel {
    let gamma = |v: f64| if v <= 0.0031308 { 12.92 * v } else { 1.055 * v.powf(1.0 / 2.4) - 0.055 };
    let uncurve = |v: f64| if v > KNEE { v.powi(3) } else { 3.0 * KNEE * KNEE * (v - 4.0 / 29.0) };
    let y = (lightness + 16.0) / 116.0;
    let curved = [y + a / 500.0, y, y - b / 200.0];
    times(&RGB_OF_XYZ, [0, 1, 2].map(|i| uncurve(curved[i]) * WHITE[i])).map(gamma)
}

/// The function of that name, and whether bytes can hold both of its spaces.
fn conversion(name: &str) -> Result<(Conversion, bool)> {
    Ok(match name {
        "rgb2y" => (|pixel| times(&YUV_OF_RGB, pixel), true),
        "rgb2yuv" => (|pixel| times(&YUV_OF_RGB, pixel), false),
        "yuv2rgb" => (|pixel| times(&RGB_OF_YUV, pixel), false),
        "rgb2hsv" => (hsv_of_rgb, true),
        "hsv2rgb" => (|[hue, s, value]| from_hexagon(hue, value * (1.0 - s), value), true),
        "rgb2hsl" => (hsl_of_rgb, true),
        "hsl2rgb" => (rgb_of_hsl, true),
        "rgb2lab" => (lab_of_rgb, false),
        "lab2rgb" => (rgb_of_lab, false),
        "rgb2nrgb" => (|pixel| pixel.map(|v| v / (pixel.iter().sum::<f64>() + 1e-6)), false),
        _ => bail!("unknown conversion '{name}'"),
    })
}

/// `out` gets as many of the result's channels as it has.
pub fn convert(out: &View, source: &View, name: &str) -> Result<()> {
    let (function, fits_bytes) = conversion(name)?;
    let bytes = source.dtype() == DType::Byte;
    ensure!(fits_bytes || !bytes, "a ByteTensor cannot hold this colour space; use float()");
    let mut planes = Planes::read(source)?;
    ensure!(planes.channels >= 3, "expected 3 channels, got {}", source.layout.shape());
    let area = planes.area();
    // At a tie, single precision decides which way a byte rounds, as it does in Torch7.
    let convert = |pixel: Pixel| match name {
        _ if !bytes => function(pixel),
        "rgb2y" => function(pixel).map(|level| f64::from(level as f32)),
        _ => function(pixel.map(|level| f64::from(level as f32 / 255.0)))
            .map(|share| f64::from(share as f32 * 255.0)),
    };
    for i in 0..area {
        let cells = [i, i + area, i + 2 * area];
        let pixel = convert(cells.map(|cell| planes.values[cell]));
        cells.into_iter().zip(pixel).for_each(|(cell, value)| planes.values[cell] = value);
    }
    planes.values.truncate(out.count());
    planes.write(out)
}
