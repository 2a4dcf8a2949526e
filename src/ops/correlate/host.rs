//! Convolution and cross-correlation of volumes on the host.

use super::{Correlate, Correlation};
use crate::dtype::{Lane, with_lane};
use crate::error::Result;
use crate::host::{Array, Cursor, read_all, vector};

impl Correlation {
    /// The filter's offsets along `axis` that meet the image, for the output at `at`.
    fn reach(&self, axis: usize, at: usize) -> std::ops::Range<usize> {
        let padding = self.padding[axis];
        padding.saturating_sub(at)..self.filter[axis].min(self.image[axis] + padding - at)
    }

    fn add_row<T: Lane>(&self, sums: &mut [T], image_row: &[T], weights: &[T]) {
        for (dx, &weight) in weights.iter().enumerate() {
            let padding = self.padding[2];
            let pixels = &image_row[dx.saturating_sub(padding)..];
            for (sum, &pixel) in sums[padding.saturating_sub(dx)..].iter_mut().zip(pixels) {
                *sum = sum.plus(pixel.times(weight));
            }
        }
    }

    fn compute<T: Lane>(&self, out: Array, image: Array, filters: Array) -> Result<()> {
        let (image, mut filters) = (read_all::<T>(image)?, read_all::<T>(filters)?);
        if self.flipped {
            filters.chunks_mut(self.filter.iter().product()).for_each(<[T]>::reverse);
        }
        let row_at =
            |sizes: [usize; 3], plane, z, y| ((plane * sizes[0] + z) * sizes[1] + y) * sizes[2];
        let [depth, height, width] = self.out();
        let (mut cursor, mut sums) = (Cursor::new(out), vector(T::default(), width)?);
        for line in 0..self.outputs * depth * height {
            let (output, z, y) = (line / (depth * height), line / height % depth, line % height);
            let image = &image[output * self.image_step()..];
            sums.fill(T::default());
            for plane in 0..self.planes {
                for dz in self.reach(0, z) {
                    for dy in self.reach(1, y) {
                        let (image_z, image_y) =
                            (z + dz - self.padding[0], y + dy - self.padding[1]);
                        let pixels = &image[row_at(self.image, plane, image_z, image_y)..];
                        let weights =
                            &filters[row_at(self.filter, output * self.planes + plane, dz, dy)..];
                        self.add_row(
                            &mut sums,
                            &pixels[..self.image[2]],
                            &weights[..self.filter[2]],
                        );
                    }
                }
            }
            cursor.write(&mut sums);
        }
        Ok(())
    }
}

pub fn run(&Correlate { plan, out, image, filters }: &Correlate) -> Result<()> {
    with_lane!(out.dtype(), T => plan.compute::<T>(out.host(), image.host(), filters.host()))
}
