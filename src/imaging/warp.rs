//! Reads a picture at any positions. Rotations and other maps are fields of such positions.

use std::f64::consts::PI;

use super::{Planes, catmull_rom};
use crate::error::{Result, bail, ensure};
use crate::view::View;

/// The weights of consecutive pixels, from `first` on.
struct Window {
    first: i64,
    weights: [f64; 6],
    len: usize,
}

impl Window {
    fn new(first: f64, weights: &[f64]) -> Self {
        let mut window = Self { first: first as i64, weights: [0.0; 6], len: weights.len() };
        window.weights[..weights.len()].copy_from_slice(weights);
        window
    }

    /// Past an edge, `read` gives way to `beyond`, or without that the edge repeats.
    fn sum(&self, len: usize, beyond: Option<f64>, read: impl Fn(usize) -> f64) -> f64 {
        let term = |(pixel, &weight): (i64, &f64)| {
            let nearest = pixel.clamp(0, len as i64 - 1);
            weight * beyond.filter(|_| nearest != pixel).unwrap_or_else(|| read(nearest as usize))
        };
        let taps = (self.first..).zip(&self.weights[..self.len]);
        taps.filter(|(_, weight)| **weight != 0.0).map(term).sum()
    }
}

fn nearest(at: f64) -> Window {
    Window::new((at + 0.5).floor(), &[1.0])
}

fn linear(at: f64) -> Window {
    Window::new(at.floor(), &[1.0 - at.fract(), at.fract()])
}

fn cubic(at: f64) -> Window {
    Window::new(at.floor() - 1.0, &catmull_rom(at.fract()))
}

fn lanczos(at: f64) -> Window {
    let sinc = |x: f64| if x == 0.0 { 1.0 } else { (PI * x).sin() / (PI * x) };
    let distances = [2.0, 1.0, 0.0, -1.0, -2.0, -3.0].map(|step| at.fract() + step);
    let weights = distances.map(|x| sinc(x) * sinc(x / 3.0));
    let total: f64 = weights.iter().sum();
    Window::new(at.floor() - 2.0, &weights.map(|weight| weight / total))
}

/// `field` holds a row and a column, counted from 0, for each pixel of `out`. A position outside
/// the picture gives `padding`, or without one the nearest edge.
pub fn warp(
    out: &View,
    source: &View,
    field: &View,
    mode: &str,
    padding: Option<f64>,
) -> Result<()> {
    let filter = match mode {
        "simple" => nearest,
        "bilinear" => linear,
        "bicubic" => cubic,
        "lanczos" => lanczos,
        _ => bail!("the mode is simple, bilinear, bicubic or lanczos, not '{mode}'"),
    };
    let (source, field) = (Planes::read(source)?, Planes::read(field)?);
    ensure!(field.channels == 2, "a field has 2 planes, not {}", field.channels);
    let (rows, columns) = field.values.split_at(field.area());
    let mut result = Planes::zeroed([source.channels, field.height, field.width])?;
    let beyond = (mode == "bicubic").then_some(padding.unwrap_or(0.0));

    for (i, (&y, &x)) in rows.iter().zip(columns).enumerate() {
        let inside = |at: f64, len: usize| at.max(0.0).min(len as f64 - 1.0);
        let (row, column) = (inside(y, source.height), inside(x, source.width));
        let padding = padding.filter(|_| (row, column) != (y, x));
        let (down, across) = (filter(row), filter(column));
        let results = result.values[i..].iter_mut().step_by(field.area());
        for (value, plane) in results.zip(source.values.chunks(source.area())) {
            let along =
                |row| across.sum(source.width, beyond, |column| plane[row * source.width + column]);
            *value = padding.unwrap_or_else(|| down.sum(source.height, beyond, along));
        }
    }
    result.write(out)
}
