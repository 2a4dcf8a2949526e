//! Sizes, strides and offset. A layout has no storage, so views are plain arithmetic.

mod overlap;
mod walk;
mod window;

use smallvec::SmallVec;

use crate::error::{Error, Result, Shape, bail, ensure};
pub use overlap::Relation;
pub use walk::{Axes, Axis, Grid, Walk, merge_axes};
pub use window::{MAX_WINDOW_DIMS, Window};

pub type Dims = SmallVec<[usize; 4]>;

/// Counts and extents stay below this, so Lua numbers hold them and sums of them cannot overflow.
const MAX_ELEMENTS: usize = if usize::BITS > 32 { (1u64 << 53) as usize } else { 1 << 30 };

/// As in Torch7, a layout of no dimensions has no elements, and no size is zero.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Layout {
    sizes: Dims,
    strides: Dims,
    offset: usize,
}

// `SmallVec::clone` goes element by element, and layouts are cloned in every call.
impl Clone for Layout {
    #[inline]
    fn clone(&self) -> Self {
        Self {
            sizes: Dims::from_slice(&self.sizes),
            strides: Dims::from_slice(&self.strides),
            offset: self.offset,
        }
    }
}

fn too_large(sizes: &[usize]) -> Error {
    Error::Invalid(format!("a tensor of size {} is too large", Shape::from(sizes)))
}

impl Layout {
    /// Row-major. Torch7 drops the first size of zero and all that follow it.
    pub fn contiguous(sizes: &[usize], offset: usize) -> Result<Self> {
        Self::strided(sizes, |_| None, offset)
    }

    /// A dimension without a stride continues the one after it.
    pub fn strided(
        sizes: &[usize],
        stride_of: impl Fn(usize) -> Option<usize>,
        offset: usize,
    ) -> Result<Self> {
        let sizes = &sizes[..sizes.iter().take_while(|&&size| size > 0).count()];
        let mut strides = Dims::from_elem(0, sizes.len());
        let (mut next, mut count, mut last) = (1usize, 1usize, offset);
        for (dim, &size) in sizes.iter().enumerate().rev() {
            strides[dim] = stride_of(dim).unwrap_or(next);
            next = strides[dim].saturating_mul(size);
            count = count.saturating_mul(size);
            last = last.saturating_add(strides[dim].saturating_mul(size - 1));
        }
        if count.max(last) >= MAX_ELEMENTS {
            return Err(too_large(sizes));
        }
        Ok(Self { sizes: Dims::from_slice(sizes), strides, offset })
    }

    /// `len` consecutive elements.
    pub fn run(offset: usize, len: usize) -> Self {
        let rank = usize::from(len > 0);
        Self { sizes: Dims::from_elem(len, rank), strides: Dims::from_elem(1, rank), offset }
    }

    pub fn sizes(&self) -> &[usize] {
        &self.sizes
    }

    pub fn strides(&self) -> &[usize] {
        &self.strides
    }

    pub fn offset(&self) -> usize {
        self.offset
    }

    pub fn rank(&self) -> usize {
        self.sizes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.sizes.is_empty()
    }

    #[inline]
    pub fn count(&self) -> usize {
        if self.is_empty() { 0 } else { self.sizes.iter().product() }
    }

    pub fn shape(&self) -> Shape {
        self.sizes().into()
    }

    /// `(size, stride)` of each dimension.
    pub fn dims(&self) -> impl DoubleEndedIterator<Item = (usize, usize)> + ExactSizeIterator {
        self.sizes.iter().copied().zip(self.strides.iter().copied())
    }

    /// The storage size that the layout needs.
    #[inline]
    pub fn extent(&self) -> usize {
        if self.is_empty() {
            return 0;
        }
        self.offset + 1 + self.dims().map(|(size, stride)| (size - 1) * stride).sum::<usize>()
    }

    #[inline]
    pub fn is_contiguous(&self) -> bool {
        let mut expected = 1;
        self.dims().rev().filter(|&(size, _)| size > 1).all(|(size, stride)| {
            stride == std::mem::replace(&mut expected, stride.wrapping_mul(size))
        })
    }

    /// Checks a dimension counted from 1, and returns it counted from 0.
    #[inline]
    pub fn dim(&self, dim: i64) -> Result<usize> {
        if dim < 1 || dim > self.rank() as i64 {
            return Err(Error::Dimension { dim, rank: self.rank() });
        }
        Ok(dim as usize - 1)
    }

    /// Checks an index counted from 1, and returns it counted from 0.
    #[inline]
    pub fn index(&self, dim: usize, index: i64) -> Result<usize> {
        let size = self.sizes[dim];
        if index < 1 || index > size as i64 {
            return Err(Error::Index { index: index as f64, size });
        }
        Ok(index as usize - 1)
    }

    pub fn expect_sizes(&self, what: &'static str, expected: &[usize]) -> Result<()> {
        if self.sizes() != expected {
            return Err(Error::ShapeMismatch {
                what,
                found: self.shape(),
                expected: expected.into(),
            });
        }
        Ok(())
    }

    #[inline]
    pub fn expect_count_of(&self, other: &Self) -> Result<()> {
        if self.count() != other.count() {
            return Err(Error::CountMismatch(self.shape(), other.shape()));
        }
        Ok(())
    }

    /// The sizes, with that of `dim` replaced.
    pub fn sizes_with(&self, dim: usize, size: usize) -> Dims {
        let mut sizes = Dims::from_slice(&self.sizes);
        sizes[dim] = size;
        sizes
    }

    #[inline]
    pub fn at_offset(mut self, offset: usize) -> Self {
        self.offset = offset;
        self
    }

    #[inline]
    pub fn narrow(mut self, dim: usize, start: usize, len: usize) -> Self {
        assert!(len > 0 && start + len <= self.sizes[dim], "narrow out of range");
        self.offset += start * self.strides[dim];
        self.sizes[dim] = len;
        self
    }

    /// Removes a dimension. A vector leaves an empty layout, whose offset is the element's.
    pub fn select(self, dim: usize, index: usize) -> Self {
        let mut slice = self.narrow(dim, index, 1);
        slice.sizes.remove(dim);
        slice.strides.remove(dim);
        slice
    }

    /// `select` in the first dimension, for an index in range.
    #[inline]
    pub fn slice(&self, index: usize) -> Self {
        let [sizes, strides] = [&self.sizes, &self.strides].map(|all| Dims::from_slice(&all[1..]));
        Self { sizes, strides, offset: self.offset + index * self.strides[0] }
    }

    /// Inserts a dimension of size 1.
    pub fn unsqueeze(mut self, dim: usize) -> Self {
        let stride = self.dims().nth(dim).map_or(1, |(size, stride)| size * stride);
        self.sizes.insert(dim, 1);
        self.strides.insert(dim, stride);
        self
    }

    #[inline]
    pub fn transpose(mut self, first: usize, second: usize) -> Self {
        self.sizes.swap(first, second);
        self.strides.swap(first, second);
        self
    }

    /// Keeps the dimensions in `order`, in that order.
    pub fn permute(&self, order: impl IntoIterator<Item = usize>) -> Self {
        let (sizes, strides) =
            order.into_iter().map(|dim| (self.sizes[dim], self.strides[dim])).unzip();
        Self { sizes, strides, offset: self.offset }
    }

    /// Appends a dimension of windows of `size` elements, which start `step` apart along `dim`.
    pub fn unfold(&self, dim: usize, size: usize, step: usize) -> Result<Self> {
        let len = self.sizes[dim];
        ensure!((1..=len).contains(&size), "window size {size} out of range 1 to {len}");
        ensure!(step > 0, "the step must be positive");
        let mut sizes = self.sizes_with(dim, (len - size) / step + 1);
        let mut strides = self.strides.clone();
        sizes.push(size);
        strides.push(strides[dim]);
        strides[dim] = strides[dim].saturating_mul(step).min(MAX_ELEMENTS);
        Self::strided(&sizes, |dim| Some(strides[dim]), self.offset)
    }

    /// Repeats dimensions of size 1 with a stride of 0.
    pub fn expand(&self, sizes: &[usize]) -> Result<Self> {
        let fits = |(&own, &wanted): (&usize, &usize)| own == wanted || (own == 1 && wanted > 0);
        if sizes.len() != self.rank() || !self.sizes.iter().zip(sizes).all(fits) {
            bail!(
                "cannot expand {} to {}: only dimensions of size 1 can grow",
                self.shape(),
                Shape::from(sizes)
            );
        }
        let stride_of = |dim| Some(if self.sizes[dim] == 1 { 0 } else { self.strides[dim] });
        Self::strided(sizes, stride_of, self.offset)
    }

    /// The first element, repeated to fill `sizes`.
    pub fn broadcast_first(&self, sizes: &[usize]) -> Self {
        let strides = Dims::from_elem(0, sizes.len());
        Self { sizes: Dims::from_slice(sizes), strides, offset: self.offset }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_end_at_the_first_zero() {
        assert_eq!(Layout::contiguous(&[2, 0, 3], 0).unwrap().sizes(), [2]);
        assert_eq!(Layout::contiguous(&[0], 0).unwrap().count(), 0);
    }

    #[test]
    fn overflowing_sizes_are_refused() {
        assert!(Layout::contiguous(&[1 << 31, 1 << 31, 1 << 31], 0).is_err());
        assert!(Layout::strided(&[3], |_| Some(usize::MAX), 0).is_err());
    }

    #[test]
    fn views_move_the_offset_and_strides() {
        let view = Layout::contiguous(&[4, 5, 6], 0).unwrap().narrow(1, 2, 3).select(0, 1);
        assert_eq!((view.sizes(), view.strides(), view.offset()), (&[3, 6][..], &[6, 1][..], 42));
        assert_eq!(view.extent(), 60);
        assert!(view.is_contiguous());
        assert!(!view.transpose(0, 1).is_contiguous());
    }
}
