//! Layouts reduced to the fewest loops that visit their elements in order.

use smallvec::SmallVec;

use super::{Dims, Layout};

/// One loop over `N` operands at once.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Axis<const N: usize> {
    pub size: usize,
    pub strides: [usize; N],
}

/// Innermost first.
pub type Axes<const N: usize> = SmallVec<[Axis<N>; 4]>;

/// Drops axes of size 1, and joins neighbours that every operand steps through evenly. At least
/// one axis is left.
#[inline]
pub fn merge_axes<const N: usize>(axes: impl IntoIterator<Item = Axis<N>>) -> Axes<N> {
    let mut merged = Axes::<N>::new();
    for axis in axes.into_iter().filter(|axis| axis.size > 1) {
        match merged.last_mut() {
            Some(last) if axis.strides == last.strides.map(|stride| stride * last.size) => {
                last.size *= axis.size;
            }
            _ => merged.push(axis),
        }
    }
    if merged.is_empty() {
        merged.push(Axis { size: 1, strides: [1; N] });
    }
    merged
}

impl<const N: usize> Axis<N> {
    /// Dimension `dim` of layouts that the first one gives the sizes for.
    pub fn of(layouts: [&Layout; N], dim: usize) -> Self {
        Self { size: layouts[0].sizes[dim], strides: layouts.map(|layout| layout.strides[dim]) }
    }
}

/// The cells of a non-empty layout, in order. Equal walks visit the same cells in the same order,
/// whatever the shapes they came from.
#[derive(Debug, PartialEq, Eq)]
pub struct Walk {
    pub offset: usize,
    pub axes: Axes<1>,
}

// As for `Layout`, `from_slice` is much quicker than the derived clone.
impl Clone for Walk {
    #[inline]
    fn clone(&self) -> Self {
        Self { offset: self.offset, axes: Axes::from_slice(&self.axes) }
    }
}

impl Layout {
    #[inline]
    pub fn walk(&self) -> Walk {
        let axes = self.dims().rev().map(|(size, stride)| Axis { size, strides: [stride] });
        Walk { offset: self.offset, axes: merge_axes(axes) }
    }
}

impl Walk {
    pub fn count(&self) -> usize {
        self.axes.iter().map(|axis| axis.size).product()
    }

    /// The distance between elements that are `step` apart in order, for a step of a `Grid` that
    /// includes this walk.
    #[inline]
    pub fn stride_at(&self, mut step: usize) -> usize {
        for axis in &self.axes {
            if step < axis.size {
                return axis.strides[0] * step;
            }
            step /= axis.size;
        }
        1
    }
}

/// One loop nest that serves several walks of equal element count.
#[derive(Debug, Clone)]
pub struct Grid {
    /// Elements in one iteration of each loop, then the whole count. Each divides the next.
    steps: Dims,
}

impl Grid {
    pub fn new(count: usize) -> Self {
        Self { steps: Dims::from_slice(&[1, count]) }
    }

    pub fn count(&self) -> usize {
        self.steps[self.steps.len() - 1]
    }

    pub fn rank(&self) -> usize {
        self.steps.len() - 1
    }

    /// `(size, step)` of each loop, innermost first.
    pub fn loops(&self) -> impl Iterator<Item = (usize, usize)> {
        self.steps.windows(2).map(|pair| (pair[1] / pair[0], pair[0]))
    }

    /// Splits loops so that they also serve `walk`. Fails when no nest serves both, as for
    /// strided 2x3 and 3x2 views; the grid then still serves its earlier walks.
    pub fn include(&mut self, walk: &Walk) -> bool {
        let mut step = 1;
        for axis in &walk.axes[..walk.axes.len() - 1] {
            step *= axis.size;
            if let Err(at) = self.steps.binary_search(&step) {
                if !step.is_multiple_of(self.steps[at - 1]) || !self.steps[at].is_multiple_of(step)
                {
                    return false;
                }
                self.steps.insert(at, step);
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matrix(rows: usize, columns: usize) -> Layout {
        Layout::contiguous(&[rows, columns], 0).unwrap()
    }

    #[test]
    fn contiguous_shapes_walk_alike() {
        assert_eq!(matrix(4, 6).walk(), Layout::run(0, 24).walk());
    }

    #[test]
    fn a_grid_serves_different_shapes() {
        let (window, flat) = (matrix(4, 10).narrow(1, 2, 6).walk(), Layout::run(0, 24).walk());
        let mut grid = Grid::new(24);
        assert!(grid.include(&window) && grid.include(&flat));
        assert_eq!(grid.loops().collect::<Vec<_>>(), [(6, 1), (4, 6)]);
        assert_eq!((window.stride_at(6), flat.stride_at(6)), (10, 6));
        assert!(!grid.include(&matrix(4, 6).transpose(0, 1).walk()));
    }
}
