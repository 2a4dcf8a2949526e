//! Running totals on the host. They accumulate in 64 bits and in order, as Torch7's do.

use std::cell::Cell;

use super::Scan;
use crate::dtype::{DType, Element, Lane};
use crate::error::Result;
use crate::expr::Combine;
use crate::host::{BLOCK, Feed, pool, with_scratch};
use crate::simd::{Run, WIDTH};

/// Lines that advance together, when they lie side by side.
const BAND: usize = 1024;

/// Passes the next `count` elements as runs, each with the number of those before it.
#[inline(always)]
fn pass<E: Element>(
    [out, x]: &mut [Feed<E>; 2],
    count: usize,
    mut step: impl FnMut(&[Cell<E>], Run<E>, usize),
) {
    let mut done = 0;
    while done < count {
        let len = out.limit().min(x.limit()).min(count - done);
        let values = x.read(len);
        out.write(len, |cells| step(cells, values, done));
        done += len;
    }
}

#[inline(never)]
fn along<E: Element, T: Lane>(
    out: &[Cell<E>],
    x: Run<E>,
    mut total: T,
    join: impl Fn(T, T) -> T,
) -> T {
    for (i, cell) in out.iter().enumerate() {
        total = join(total, x.get(i).cast());
        cell.set(total.cast());
    }
    total
}

#[inline(never)]
fn across<E: Element, T: Lane>(
    out: &[Cell<E>],
    x: Run<E>,
    totals: &mut [T],
    join: impl Fn(T, T) -> T,
) {
    for (i, (cell, total)) in out.iter().zip(totals).enumerate() {
        *total = join(*total, x.get(i).cast());
        cell.set(total.cast());
    }
}

fn scan_as<E: Element, T: Lane>(
    &Scan { combine, out, x, dim }: &Scan,
    join: impl Fn(T, T) -> T + Sync,
) -> Result<()> {
    let (len, start) = (x.sizes()[dim], T::from_f64(combine.identity()));
    let lines = x.count() / len;
    let is_across = lines >= WIDTH && (len < WIDTH || x.layout.strides()[dim] > 1);
    let mut order: Vec<usize> = (0..x.rank()).filter(|&other| other != dim).collect();
    order.insert(if is_across { 0 } else { x.rank() - 1 }, dim);
    let layouts = [out, x].map(|view| view.layout.permute(order.iter().copied()));
    let band = if is_across { BAND } else { 1 };
    pool::try_ranges(lines.div_ceil(band), 6 * x.count(), |bands| {
        with_scratch(2 * BLOCK, |rooms: &mut [E]| {
            let (first, second) = rooms.split_at_mut(BLOCK);
            let feeds = &mut [
                Feed::new(out.host().with(&layouts[0]), first),
                Feed::new(x.host().with(&layouts[1]), second),
            ];
            for line in bands.map(|number| number * band) {
                if !is_across {
                    let mut total = start;
                    feeds.iter_mut().for_each(|feed| feed.seek(line * len));
                    pass(feeds, len, |out, x, _| total = along(out, x, total, &join));
                    continue;
                }
                let totals = &mut [start; BAND][..BAND.min(lines - line)];
                for step in 0..len {
                    feeds.iter_mut().for_each(|feed| feed.seek(step * lines + line));
                    pass(feeds, totals.len(), |out, x, done| {
                        across(out, x, &mut totals[done..], &join)
                    });
                }
            }
        })
    })
}

pub fn run(scan: &Scan) -> Result<()> {
    fn combining<E: Element, T: Lane>(scan: &Scan) -> Result<()> {
        match scan.combine {
            Combine::Sum => scan_as::<E, T>(scan, T::plus),
            _ => scan_as::<E, T>(scan, T::times),
        }
    }
    match scan.x.dtype().lane() {
        DType::Long => combining::<i64, i64>(scan),
        _ if scan.out.dtype() == DType::Float && scan.x.dtype() == DType::Float => {
            combining::<f32, f64>(scan)
        }
        _ => combining::<f64, f64>(scan),
    }
}
