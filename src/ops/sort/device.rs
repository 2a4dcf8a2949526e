//! Stable sorting of contiguous rows on a device.

use super::{Ranked, room, rows, select};
use crate::device::kernel::{In, Out, Tasks, kernel, record};
use crate::device::{Chunks, Device, Family, Tuning};
use crate::dtype::DType;
use crate::error::Result;
use crate::view::View;

record! { Rows { count: usize, length: usize, descending: bool } }

kernel! {
    Short<'a>: "sort_short" in ["team.cl", "sort/keys.cl", "sort/short.cl"];
    defines { tile: usize }
    arguments {
        source: In<'a>,
        labels: In<'a>,
        values: Out<'a>,
        positions: Out<'a>,
        rows: Rows,
        /// Whether `labels` stand in for the positions.
        labelled: bool,
        /// The power of two that holds a row.
        padded: usize,
        /// The rows in a task.
        together: usize,
    }
}

record! {
    /// One pass of the radix sort.
    Pass { rows: Rows, shift: usize, chunk: usize, chunks: usize }
}

kernel! {
    CountDigits<'a>: "count_digits" in ["team.cl", "sort/keys.cl", "sort/radix.cl", "sort/count_digits.cl"];
    defines { bits: usize }
    arguments { source: In<'a>, counts: Out<'a>, pass: Pass }
}

kernel! {
    PlaceDigits<'a>: "place_digits" in ["team.cl", "sort/place_digits.cl"];
    defines { max_group: usize }
    arguments { counts: Out<'a>, length: usize }
}

kernel! {
    MoveDigits<'a>: "move_digits" in ["team.cl", "sort/keys.cl", "sort/radix.cl", "sort/move_digits.cl"];
    defines { bits: usize, max_group: usize }
    arguments {
        source: In<'a>,
        labels: In<'a>,
        counts: In<'a>,
        values: Out<'a>,
        positions: Out<'a>,
        labelled: bool,
        pass: Pass,
    }
}

/// The longest rows that `sort_short` takes.
const CPU_TILE_VECTORS: usize = 32;
pub const GPU_TILE: usize = 2048;
/// A GPU work-item has a counter in local memory for each digit, so its digits are small.
const CPU_DIGIT_BITS: usize = 8;
const GPU_DIGIT_BITS: usize = 4;
/// Local memory for each work-item of `move_digits`, with room for what the group shares.
const GPU_BYTES_PER_ITEM: usize = 64;

/// Contiguous rows of 32 or 64 bits an element, and the direction to order them in.
#[derive(Clone, Copy)]
pub struct Sorter<'a> {
    pub device: &'a Device,
    pub x: &'a View,
    pub descending: bool,
    /// Positions to give in place of the elements' own.
    pub labels: Option<&'a View>,
}

pub fn run(Ranked { x, ranks, descending }: Ranked, device: &Device) -> Result<[View; 2]> {
    let dtype = x.dtype();
    let x = &x.packed_as(if dtype.is_integer() && dtype.bytes() <= 4 {
        DType::Int
    } else {
        dtype.lane()
    })?;
    let sorter = Sorter { device, x, descending, labels: None };
    let cut =
        |view: View| view.map_layout(|all| all.narrow(x.rank() - 1, ranks.start, ranks.len()));
    if rows::are_few(&sorter, ranks.end) {
        return Ok(rows::first(&sorter, ranks.end)?.map(cut));
    }
    if !select::pays(&sorter, ranks.len()) {
        return Ok(sorter.sort()?.map(cut));
    }
    let picked = select::select(&sorter, ranks.end - 1, ranks.len())?;
    match ranks.len() {
        1 => Ok(picked),
        _ => Sorter { x: &picked[0], labels: Some(&picked[1]), ..sorter }.sort(),
    }
}

impl Sorter<'_> {
    pub fn tuning(&self) -> &Tuning {
        self.device.tuning(self.x.dtype())
    }

    pub fn rows(&self) -> Rows {
        let length = self.x.sizes()[self.x.rank() - 1];
        Rows { count: self.x.count() / length, length, descending: self.descending }
    }

    fn sort(&self) -> Result<[View; 2]> {
        let (tuning, length) = (self.tuning(), self.rows().length);
        let entries = self.device.info.local_memory / (4 * tuning.scalar_bytes);
        let tile = match tuning.family {
            Family::Cpu => CPU_TILE_VECTORS * tuning.width,
            Family::Gpu => GPU_TILE.min(1 << entries.max(2).ilog2()),
        };
        let results = room(self.x, length)?;
        if length <= tile {
            self.sort_short(&results, tile)
        } else if rows::pays(self) {
            rows::sort(self, &results)
        } else {
            self.sort_by_digits(&results)
        }?;
        Ok(results)
    }

    fn sort_short(&self, [values, positions]: &[View; 2], tile: usize) -> Result<()> {
        let (rows, size) = (self.rows(), self.tuning().max_team);
        let padded = rows.length.next_power_of_two();
        let together = if size == 1 { 1 } else { (2 * size).clamp(padded, tile) / padded };
        let unused = positions.beside(positions.dtype(), &[1])?;
        let spec = Short {
            tile,
            source: self.x.read(),
            labels: self.labels.unwrap_or(&unused).read(),
            values: values.write(),
            positions: positions.write(),
            rows,
            labelled: self.labels.is_some(),
            padded,
            together,
        };
        let tasks = Tasks::FullGroups {
            count: rows.count.div_ceil(together),
            cost: 16 * rows.length,
            size,
        };
        self.device.launch(self.x.dtype(), tasks, spec)
    }

    fn sort_by_digits(&self, results: &[View; 2]) -> Result<()> {
        let (device, dtype, tuning, rows) =
            (self.device, self.x.dtype(), self.tuning(), self.rows());
        let bits = if tuning.family == Family::Cpu { CPU_DIGIT_BITS } else { GPU_DIGIT_BITS };
        let max_group = tuning
            .max_team
            .min(1 << (device.info.local_memory / GPU_BYTES_PER_ITEM).max(1).ilog2());
        let groups = |count, cost| Tasks::FullGroups { count, cost, size: max_group };

        let Chunks { size: chunk, count: chunks } =
            Chunks::for_groups(tuning, rows.count, rows.length);
        let (tasks, length) = (rows.count * chunks, chunks << bits);
        let counts = self.x.beside(DType::Int, &[tasks << bits])?;
        // The number of passes is even, so the last one writes the results.
        let sides = [&room(self.x, rows.length)?, results];

        for round in 0..8 * dtype.bytes() / bits {
            let ([values, positions], from) = (sides[round % 2], sides[1 - round % 2]);
            let (source, labels) =
                if round == 0 { (self.x, self.labels) } else { (&from[0], Some(&from[1])) };
            let (source, pass) = (source.read(), Pass { rows, shift: round * bits, chunk, chunks });
            device.launch(
                dtype,
                groups(tasks, chunk),
                CountDigits { bits, source, counts: counts.write(), pass },
            )?;
            let spec = PlaceDigits { max_group, counts: counts.update(), length };
            device.launch(DType::Int, groups(rows.count, length), spec)?;
            let spec = MoveDigits {
                bits,
                max_group,
                source,
                labels: labels.unwrap_or(&counts).read(),
                counts: counts.read(),
                values: values.write(),
                positions: positions.write(),
                labelled: labels.is_some(),
                pass,
            };
            device.launch(dtype, groups(tasks, 4 * chunk), spec)?;
        }
        Ok(())
    }
}
