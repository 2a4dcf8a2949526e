//! Resampling on the host.

use super::{Mode, Resampling};
use crate::dtype::{DType, Element, with_float};
use crate::view::View;

fn run_as<T: Element>(op: &Resampling, out: &View, mode: Mode) {
    let [[depth, height, width], [_, source_height, source_width]] = op.sizes;
    let source_plane: usize = op.sizes[1].iter().product();
    let (results, source) = (out.elements::<T>(), op.source.elements::<T>());
    let indices = match mode {
        Mode::Blend => &[],
        Mode::Largest(indices) | Mode::Route(indices) => indices.elements::<i64>(),
    };
    let lowest = if T::DTYPE == DType::Float { f32::MIN.into() } else { f64::MIN };
    let mut lines = Vec::new();
    for (row, results) in results.chunks(width).enumerate() {
        let (plane, row_in_plane) = (row / (depth * height), row % (depth * height));
        let start = plane * source_plane;
        lines.clear();
        for (z, z_weight) in op.taps[0].of(row_in_plane / height) {
            let line = |(y, weight)| ((z * source_height + y) * source_width, z_weight * weight);
            lines.extend(op.taps[1].of(row % height).map(line));
        }
        for (x, result) in results.iter().enumerate() {
            let taps = lines.iter().flat_map(|&(line, line_weight)| {
                op.taps[2].of(x).map(move |(place, weight)| {
                    (
                        line + place,
                        line_weight * weight,
                        source[start + line + place].get().to_f64(),
                    )
                })
            });
            result.set(T::from_f64(match mode {
                Mode::Blend => taps.fold(0.0, |sum, (_, weight, value)| sum + weight * value),
                Mode::Largest(_) => {
                    let (index, peak) = taps.fold((0, lowest), |best, (place, _, value)| {
                        if value > best.1 { (place + 1, value) } else { best }
                    });
                    indices[row * width + x].set(index as i64);
                    peak
                }
                Mode::Route(_) => {
                    let own = (row_in_plane * width + x + 1) as i64;
                    let chosen = taps.filter(|tap| indices[start + tap.0].get() == own);
                    chosen.fold(0.0, |sum, (_, _, value)| sum + value)
                }
            }));
        }
    }
}

pub fn run(op: &Resampling, out: &View, mode: Mode) {
    with_float!(out.dtype(), T => run_as::<T>(op, out, mode));
}
