//! A box of a dataset's elements, and its division into pieces that are quick to copy.

/// Elements move between a file and a tensor about this many at a time.
const PIECE: u64 = 1 << 18;

#[derive(Clone)]
pub struct Region {
    pub starts: Vec<u64>,
    pub counts: Vec<u64>,
}

impl Region {
    pub fn whole(shape: Vec<u64>) -> Self {
        Self { starts: vec![0; shape.len()], counts: shape }
    }

    pub fn count(&self) -> u64 {
        self.counts.iter().fold(1, |product, &count| product.saturating_mul(count))
    }

    /// As a tensor's, so a scalar has one dimension.
    pub fn sizes(&self) -> Vec<usize> {
        match self.counts.is_empty() {
            true => vec![1],
            false => self.counts.iter().map(|&count| count as usize).collect(),
        }
    }

    /// Slices that follow each other in row-major order. No chunk is in two of them, so none is
    /// unpacked twice.
    pub fn pieces(&self, chunk: impl FnOnce() -> Option<Vec<u64>>) -> Vec<Self> {
        if self.count() == 0 {
            return Vec::new();
        }
        if self.count() <= PIECE {
            return vec![self.clone()];
        }
        let dim = self.counts.iter().take_while(|&&count| count == 1).count();
        let unit = chunk().and_then(|chunk| chunk.get(dim).copied()).unwrap_or(1).max(1);
        let step = (PIECE / (self.count() / self.counts[dim])).max(1).next_multiple_of(unit);
        let (first, end) = (self.starts[dim], self.starts[dim] + self.counts[dim]);
        let slice = |index: u64| {
            let mut piece = self.clone();
            piece.starts[dim] = first.max(index * step);
            piece.counts[dim] = end.min((index + 1).saturating_mul(step)) - piece.starts[dim];
            piece
        };
        (first / step..end.div_ceil(step)).map(slice).collect()
    }
}
