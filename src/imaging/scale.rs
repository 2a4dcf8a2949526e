//! Resizing, one axis after the other. Positions are in single precision, as Torch7's are, since
//! their rounding decides which pixel is the nearest.

use super::{Planes, catmull_rom, sizes_of};
use crate::error::{Result, bail};
use crate::view::View;

/// The pixels that one result draws on, with their weights.
type Taps = Vec<(usize, f64)>;

/// Takes the result's position, and the old and the new length.
type Filter = fn(usize, usize, usize) -> Taps;

fn nearest(at: usize, from: usize, to: usize) -> Taps {
    vec![(((at as f32 * (from as f32 / to as f32)) as usize).min(from - 1), 1.0)]
}

/// The pixel before a position and the way to the next, when the first and last pixels line up.
fn locate(at: usize, from: usize, to: usize) -> (usize, f64) {
    if at == to - 1 {
        return (from - 1, 0.0);
    }
    let position = at as f32 * ((from - 1) as f32 / (to - 1) as f32);
    ((position as usize).min(from - 1), position.fract().into())
}

/// The mean of the old pixels that the new one covers.
fn area(at: usize, from: usize, to: usize) -> Taps {
    let edge = |at: usize| f64::from(at as f32 * (from as f32 / to as f32)).min(from as f64);
    let (start, end) = (edge(at), edge(at + 1));
    let covered = |pixel: usize| end.min(pixel as f64 + 1.0) - start.max(pixel as f64);
    let pixels = start as usize..end.ceil() as usize;
    pixels.map(|pixel| (pixel, covered(pixel) / (end - start))).collect()
}

fn linear(at: usize, from: usize, to: usize) -> Taps {
    if to < from {
        return area(at, from, to);
    }
    match locate(at, from, to) {
        (pixel, t) if t > 0.0 && pixel + 1 < from => vec![(pixel, 1.0 - t), (pixel + 1, t)],
        (pixel, _) => vec![(pixel, 1.0)],
    }
}

/// Past an edge, the picture continues in a straight line.
fn cubic(at: usize, from: usize, to: usize) -> Taps {
    let (pixel, t) = locate(at, from, to);
    if t == 0.0 || pixel + 1 == from {
        return vec![(pixel, 1.0)];
    }
    let [before, left, right, after] = catmull_rom(t);
    let mut taps = vec![(pixel, left), (pixel + 1, right)];
    match pixel {
        0 => taps.extend([(0, 2.0 * before), (1, -before)]),
        _ => taps.push((pixel - 1, before)),
    }
    match from - pixel {
        2 => taps.extend([(pixel + 1, 2.0 * after), (pixel, -after)]),
        _ => taps.push((pixel + 2, after)),
    }
    taps
}

fn with_width(source: &Planes, width: usize, filter: Filter) -> Result<Planes> {
    let mut result = Planes::zeroed([source.channels, source.height, width])?;
    let taps: Vec<Taps> = (0..width).map(|at| filter(at, source.width, width)).collect();
    for (new, old) in result.values.chunks_mut(width).zip(source.values.chunks(source.width)) {
        for (value, taps) in new.iter_mut().zip(&taps) {
            *value = taps.iter().map(|&(pixel, weight)| weight * old[pixel]).sum();
        }
    }
    Ok(result)
}

fn with_height(source: &Planes, height: usize, filter: Filter) -> Result<Planes> {
    let width = source.width;
    let mut result = Planes::zeroed([source.channels, height, width])?;
    let planes = result.values.chunks_mut(height * width).zip(source.values.chunks(source.area()));
    for (new, old) in planes {
        for (at, row) in new.chunks_mut(width).enumerate() {
            for (pixel, weight) in filter(at, source.height, height) {
                let terms = row.iter_mut().zip(&old[pixel * width..]);
                terms.for_each(|(sum, value)| *sum += weight * value);
            }
        }
    }
    Ok(result)
}

/// Resizes `source` to the height and width of `out`.
pub fn scale(out: &View, source: &View, mode: &str) -> Result<()> {
    let filter = match mode {
        "simple" => nearest,
        "bilinear" => linear,
        "bicubic" => cubic,
        _ => bail!("the mode is simple, bilinear or bicubic, not '{mode}'"),
    };
    let [_, height, width] = sizes_of(out)?;
    let mut between = with_width(&Planes::read(source)?, width, filter)?;
    between.quantise(source.dtype());
    with_height(&between, height, filter)?.write(out)
}
