//! Convolution and cross-correlation of volumes on the host: as a layer computes them for floats,
//! and by plain loops for integers.

use super::{Correlate, Correlation};
use crate::dtype::{Lane, with_lane};
use crate::error::Result;
use crate::host::{Array, Cursor, read_all, vector};
use crate::layout::Window;
use crate::ops::Primitive;
use crate::ops::convolution::{Convolution, Convolve, Pass};
use crate::view::View;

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

    fn weights<T: Lane>(&self, filters: Array) -> Result<Vec<T>> {
        let mut weights = read_all(filters)?;
        if self.flipped {
            weights.chunks_mut(self.filter.iter().product()).for_each(<[T]>::reverse);
        }
        Ok(weights)
    }

    fn compute<T: Lane>(&self, out: Array, image: Array, filters: Array) -> Result<()> {
        let (image, filters) = (read_all::<T>(image)?, self.weights::<T>(filters)?);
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
    // A layer multiplies the padding too. That is most of what a filter larger than the image sees,
    // and turns an infinite weight into NaN.
    let is_mostly_padding = (0..3).any(|i| plan.filter[i] > plan.image[i]);
    if out.dtype().is_integer()
        || is_mostly_padding
        || (plan.padding != [0; 3] && !filters.numbers()?.iter().all(|weight| weight.is_finite()))
    {
        let [out_cells, image, filters] = [out, image, filters].map(View::host);
        return with_lane!(out.dtype(), T => plan.compute::<T>(out_cells, image, filters));
    }
    let volumes = |view: &View, first: usize, planes: usize, [depth, height, width]: [usize; 3]| {
        view.reshaped(&[first, planes, depth, height, width])
    };
    let groups = if plan.separate { plan.outputs } else { 1 };
    let x = volumes(image, 1, groups * plan.planes, plan.image)?;
    let weights = View::temporary(&out.place(), filters.sizes())?;
    Cursor::new(weights.host()).write(&mut plan.weights::<f64>(filters.host())?);
    let weights = volumes(&weights, plan.outputs, plan.planes, plan.filter)?;
    let windows = [0, 1, 2].map(|i| Window {
        size: plan.filter[i],
        pad: plan.padding[i] as isize,
        ..Window::UNIT
    });
    out.write_packed(&[image], |out| {
        let y = volumes(out, 1, plan.outputs, plan.out())?;
        Convolve(&Convolution::new([&x, &y, &weights], groups, &windows)?, Pass::Forward(None))
            .run()
    })
}
