//! Pooling in the GPU family, and whatever else reads a box with one weight for each result.

use super::tables::{upload, words};
use super::taps::Span;
use super::{MAX_DIMS, Mode, Resampling, Rule};
use crate::cl::Range;
use crate::device::kernel::{Followers, In, Optional, Out, Tasks, kernel, record};
use crate::device::tape::{self, ELEMENT_WORK};
use crate::device::{Device, Family};
use crate::error::Result;
use crate::layout::Window;
use crate::view::View;

record! { Spans { results: usize, places: usize, start: usize } }

kernel! {
    Kernel<'a>: "pool" in ["followers.cl", "resample/pool.cl"];
    defines { mode: &'a str, taps: usize, stride: usize, pad: usize }
    arguments {
        out: Out<'a>,
        source: In<'a>,
        indices: Out<'a>,
        /// The indices of the source's cells, if they are the parts of boxes.
        earlier: Optional<'a>,
        tables: In<'a>,
        /// The tasks.
        count: usize,
        z: Spans,
        y: Spans,
        x: Spans,
        /// The work-items of a group that share a box, and how many of them are neighbours.
        lanes: usize,
        run: usize,
        /// The groups that share a box, and how many of all their lanes share one of its rows.
        parts: usize,
        lanes_across: usize,
        in_fours: bool,
        followers: Followers,
    }
}

/// The largest size and stride of a window that gets a kernel of its own.
const MAX_SHORT: usize = 4;
/// The loads that repay a work-item, and a second launch.
const MIN_LANE_LOADS: usize = 4;
const MIN_PARTS: usize = 4;
/// The work-items that make one memory transaction together.
const NEIGHBOURS: usize = 32;

struct Pooling<'a> {
    out: &'a View,
    source: &'a View,
    mode: Mode<'a>,
    earlier: Option<&'a View>,
    spans: [Vec<Span>; MAX_DIMS],
    places: [usize; MAX_DIMS],
    /// Along a row, if all spans follow it.
    window: Option<Window>,
}

/// False, having done nothing, in the CPU family or if the results do not read boxes.
pub fn run(op: &Resampling, out: &View, mode: Mode, device: &Device) -> Result<bool> {
    if device.tuning(out.dtype()).family == Family::Cpu || op.samples.is_some() {
        return Ok(false);
    }
    let taps = op.taps()?;
    let [Some(z), Some(y), Some(x)] = std::array::from_fn(|dim| taps[dim].spans(op.sizes[0][dim]))
    else {
        return Ok(false);
    };
    let slides = !op.transposed && matches!(op.rule, Rule::Sum | Rule::Mean | Rule::MeanInside);
    let window = slides.then_some(op.windows[MAX_DIMS - 1]);
    let (source, places) = (&op.source, op.sizes[1]);
    let pooling = Pooling { out, source, mode, earlier: None, spans: [z, y, x], places, window };
    pooling.run(device).map(|()| true)
}

impl Pooling<'_> {
    fn has_aligned_rows(&self) -> bool {
        (self.places[2] | self.source.layout.offset()).is_multiple_of(4) && self.earlier.is_none()
    }

    fn short_window(&self) -> Option<Window> {
        self.window.filter(|window| {
            window.size.max(window.stride) <= MAX_SHORT
                && window.dilation == 1
                && (0..window.size as isize).contains(&window.pad)
                && self.spans[2].len() >= 4
                && self.has_aligned_rows()
        })
    }

    fn run(&self, device: &Device) -> Result<()> {
        let mut items = device.tuning(self.out.dtype()).max_team;
        while !self.try_groups(device, items)? {
            items /= 2;
        }
        Ok(())
    }

    fn tables(&self) -> Result<([Spans; MAX_DIMS], View)> {
        let mut entries = Vec::new();
        let dimensions = std::array::from_fn(|dim| {
            let (spans, start) = (&self.spans[dim], entries.len());
            entries.extend(spans.iter().flat_map(|span| [span.first as i32, span.end as i32]));
            entries.extend(spans.iter().flat_map(|span| words(span.weight, self.out.dtype())));
            // A span is read as one pair.
            entries.resize(entries.len().next_multiple_of(2), 0);
            Spans { results: spans.len(), places: self.places[dim], start }
        });
        Ok((dimensions, upload(entries, self.out)?))
    }

    /// Returns false, having done nothing, if the kernel cannot run in groups of that size.
    fn try_groups(&self, device: &Device, items: usize) -> Result<bool> {
        let (&Self { out, source, mode, .. }, dtype) = (self, self.out.dtype());
        let longest = |dim: usize| self.spans[dim].iter().map(|span| span.end - span.first).max();
        let [frames, height, width] = [0, 1, 2].map(|dim| longest(dim).unwrap_or(0).max(1));
        let is_aligned = |span: &Span| (span.first | span.end).is_multiple_of(4);
        let in_fours = self.has_aligned_rows() && self.spans[2].iter().all(is_aligned);
        let (rows, row) = (frames * height, width / if in_fours { 4 } else { 1 });

        // Work-items share a box for long rows, and to fill the device.
        let filling = device.tuning(dtype).busy_items().div_ceil(out.count());
        let wanted = filling.max((row / 2).min(NEIGHBOURS)).min(rows * row / MIN_LANE_LOADS);
        let routes = matches!(mode, Mode::Route(_));
        let all_lanes = if routes { 1 } else { 1 << wanted.max(1).ilog2() };
        // Boxes of narrow rows leave room in a group for their neighbours.
        let beside = (NEIGHBOURS / row).clamp(1, self.spans[2].len()).next_power_of_two();
        let lanes = all_lanes.min((items / beside).max(1));
        let is_cut = all_lanes >= MIN_PARTS * lanes;
        let parts = if is_cut { all_lanes / lanes } else { 1 };
        let lanes_across = row.next_power_of_two().min(lanes * parts);

        let short = self.short_window().filter(|_| all_lanes == 1);
        let ([z, y, x], tables) = self.tables()?;
        let runs = if routes || short.is_some() { x.results.div_ceil(4) } else { x.results };
        let count = out.count() / x.results * runs;
        let temporary = |is_needed: bool| {
            is_needed.then(|| out.beside(dtype, &[out.count(), parts])).transpose()
        };
        let partial = temporary(is_cut)?;
        let partial_indices = temporary(is_cut && matches!(mode, Mode::Largest(_)))?;
        let (name, indices) = match mode {
            Mode::Blend => ("BLEND", source.access(tape::Mode::Read)),
            Mode::Largest(all) => ("LARGEST", partial_indices.as_ref().unwrap_or(all).write()),
            Mode::Route(indices) => ("ROUTE", indices.access(tape::Mode::Read)),
        };
        let spec = Kernel {
            mode: name,
            taps: short.map_or(0, |window| window.size),
            stride: short.map_or(0, |window| window.stride),
            pad: short.map_or(0, |window| window.pad as usize),
            out: partial.as_ref().unwrap_or(out).write(),
            source: source.read(),
            indices,
            earlier: View::optional(self.earlier, tape::Mode::Read),
            tables: tables.read(),
            count,
            z,
            y,
            x,
            lanes,
            run: lanes_across.min(lanes),
            parts,
            lanes_across,
            in_fours,
            followers: Followers(true),
        };
        let range = Range { groups: count.div_ceil(items / lanes) * parts, group_size: items };
        let work = out.count().saturating_mul(rows * width * ELEMENT_WORK as usize);
        let launch = device.prepare(dtype, Tasks::Tiles { range, work }, &spec)?;
        if !launch.fits() {
            return Ok(false);
        }
        launch.record(device)?;

        let Some(partial) = &partial else { return Ok(true) };
        let whole = |end| vec![Span { first: 0, end, weight: 1.0 }];
        let joining = Pooling {
            source: partial,
            earlier: partial_indices.as_ref(),
            spans: [whole(1), whole(1), whole(parts)],
            places: [1, 1, parts],
            window: None,
            ..*self
        };
        joining.run(device).map(|()| true)
    }
}
