//! Whether views of one storage share cells. Answers err towards "they do".

use super::{Axes, Layout, Walk};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    /// The same cells in the same order.
    Identical,
    Disjoint,
    Overlapping,
}

impl Walk {
    /// The distance from the first cell to the last, over the axes whose stride counts.
    fn span(&self, counts: impl Fn(usize) -> bool) -> usize {
        let axes = self.axes.iter().filter(|axis| counts(axis.strides[0]));
        axes.map(|axis| (axis.size - 1) * axis.strides[0]).sum()
    }

    /// Whether the two use different columns when the storage is cut into rows of `pitch`.
    fn shares_no_column(&self, other: &Self, pitch: usize) -> bool {
        let width = |walk: &Self| walk.span(|stride| !stride.is_multiple_of(pitch)) + 1;
        let gap = (other.offset % pitch + pitch - self.offset % pitch) % pitch;
        width(self) <= gap && width(other) <= pitch - gap
    }

    pub fn relation(&self, other: &Self) -> Relation {
        if self == other {
            return Relation::Identical;
        }
        let ends_before = |a: &Self, b: &Self| a.offset + a.span(|_| true) < b.offset;
        let mut pitches = self.axes.iter().chain(&other.axes).map(|axis| axis.strides[0]);
        if ends_before(self, other)
            || ends_before(other, self)
            || pitches.any(|pitch| pitch > 1 && self.shares_no_column(other, pitch))
        {
            return Relation::Disjoint;
        }
        Relation::Overlapping
    }
}

impl Layout {
    /// Whether two elements may be one cell, as after `expand` or `unfold`.
    pub fn repeats_cells(&self) -> bool {
        if self.is_contiguous() {
            return false;
        }
        let mut axes: Axes<1> = self.walk().axes;
        axes.sort_unstable_by_key(|axis| axis.strides[0]);
        let mut span = 0;
        axes.iter().any(|axis| {
            let inner = span;
            span += (axis.size - 1) * axis.strides[0];
            axis.strides[0] <= inner
        })
    }

    /// A layout that visits each of this one's cells once, when overlapping windows join up.
    pub fn covered_cells(&self) -> Option<Self> {
        let mut axes: Axes<1> = self.walk().axes;
        axes.sort_unstable_by_key(|axis| axis.strides[0]);
        let mut dims: Vec<(usize, usize)> = Vec::new();
        for (size, stride) in axes.iter().map(|axis| (axis.size, axis.strides[0])) {
            match dims.last_mut() {
                _ if stride == 0 => {}
                Some((len, step)) if stride.is_multiple_of(*step) && stride / *step <= *len => {
                    *len += (size - 1) * (stride / *step);
                }
                _ => dims.push((size, stride)),
            }
        }
        let (sizes, strides) = dims.into_iter().rev().chain([(1, 1)]).unzip();
        Some(Self { sizes, strides, offset: self.offset }).filter(|layout| !layout.repeats_cells())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn cells(layout: &Layout) -> Vec<usize> {
        layout.dims().fold(vec![layout.offset()], |starts, (size, stride)| {
            starts.iter().flat_map(|start| (0..size).map(move |i| start + i * stride)).collect()
        })
    }

    fn small_layouts() -> Vec<Layout> {
        let mut layouts = Vec::new();
        for sizes in [[2, 3], [3, 2], [1, 4]] {
            for strides in [[0, 1], [1, 1], [3, 1], [6, 1], [6, 2], [1, 6], [4, 3]] {
                for offset in 0..8 {
                    layouts
                        .push(Layout::strided(&sizes, |dim| Some(strides[dim]), offset).unwrap());
                }
            }
        }
        layouts
    }

    #[test]
    fn claims_hold_for_all_small_layouts() {
        let layouts = small_layouts();
        for a in &layouts {
            let own: HashSet<usize> = cells(a).into_iter().collect();
            assert!(a.repeats_cells() || own.len() == a.count(), "{a:?}");
            if let Some(covered) = a.covered_cells() {
                assert_eq!(covered.count(), own.len());
                assert!(cells(&covered).iter().all(|cell| own.contains(cell)));
            }
            for b in &layouts {
                match a.walk().relation(&b.walk()) {
                    Relation::Identical => assert_eq!(cells(a), cells(b)),
                    Relation::Disjoint => assert!(cells(b).iter().all(|cell| !own.contains(cell))),
                    Relation::Overlapping => {}
                }
            }
        }
    }

    #[test]
    fn column_slices_are_disjoint() {
        let gate = |i: usize| Layout::contiguous(&[50, 512], 0).unwrap().narrow(1, 128 * i, 128);
        assert_eq!(gate(0).walk().relation(&gate(3).walk()), Relation::Disjoint);
        assert!(!gate(1).repeats_cells());
    }
}
