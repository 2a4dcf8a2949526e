//! Pooling, upsampling and padding over the last dimensions, and their gradients. Each result
//! gathers through one table of taps for each dimension.

use super::expect_floats;
use super::operands::{buffer, defines, elements, with_float};
use super::taps::{Rule, Taps};
use super::window::{MAX_DIMS, Window};
use crate::cl::Arg;
use crate::dtype::DType;
use crate::error::{Result, ensure};
use crate::host::Element;
use crate::stream::{Source, Stream, Words};
use crate::tensor::{Place, Tensor, View};

static SOURCE: Source =
    Source { entry: "resample", text: include_str!("../../kernels/resample.cl") };

/// The largest index up to which float32 holds every whole number.
const MAX_DEVICE_PLANE: usize = 1 << 24;

/// An index counts from 1 through a plane of the pooled input.
#[derive(Clone, Copy)]
enum Mode<'a> {
    /// The weighted sum of the taps.
    Blend,
    /// The first of the largest taps. Writes its index. As in Torch7, taps that are all NaN or
    /// -inf give the lowest finite number, and index 0.
    Largest(&'a View),
    /// The sum of the taps whose index names this result.
    Route(&'a View),
}

pub struct Resampling {
    out: View,
    source: View,
    /// Of a plane of `out`, and of `source`.
    sizes: [[usize; MAX_DIMS]; 2],
    taps: Vec<Taps>,
}

impl Resampling {
    /// If `transposed`, `out` is the gradient of an input, and `source` that of the output.
    pub fn new(
        [out, source]: [View; 2],
        rule: Rule,
        windows: &[Window],
        transposed: bool,
    ) -> Result<Self> {
        expect_floats(&source)?;
        let outer = source.rank().wrapping_sub(windows.len());
        ensure!(
            outer < source.rank()
                && out.rank() == source.rank()
                && out.sizes()[..outer] == source.sizes()[..outer],
            "cannot resample {} to {} in {} dimensions",
            source.layout.shape(),
            out.layout.shape(),
            windows.len()
        );
        let unused = MAX_DIMS - windows.len();
        let sizes = [&out, &source].map(|view| {
            std::array::from_fn(|dim| {
                dim.checked_sub(unused).map_or(1, |i| view.sizes()[outer + i])
            })
        });
        let table = |dim: usize| {
            let window = dim.checked_sub(unused).map_or(Window::UNIT, |i| windows[i]);
            let [results, places] = sizes.map(|plane| plane[dim]);
            let ends = if transposed { [results, places] } else { [places, results] };
            Taps::new(rule, window, ends, transposed)
        };
        let taps = (0..MAX_DIMS).map(table).collect::<Result<_>>()?;
        Ok(Self { out, source: source.contiguous()?, sizes, taps })
    }

    pub fn blend(&self) -> Result<()> {
        self.run(Mode::Blend)
    }

    /// `indices` may be of any type and place.
    pub fn largest(&self, indices: &Tensor) -> Result<()> {
        let place = self.index_place(self.sizes[1])?;
        let given = indices.resized(self.out.sizes())?;
        if given.place().expect(&place).is_ok() {
            let others = [&self.source, &self.out];
            return given.write_contiguous(&others, |indices| self.run(Mode::Largest(indices)));
        }
        let found = View::temporary(&place, given.sizes())?;
        self.run(Mode::Largest(&found))?;
        given.copy_from(&found)
    }

    /// The gradient of `largest`.
    pub fn route(&self, indices: &View) -> Result<()> {
        ensure!(
            indices.count() == self.source.count(),
            "the indices do not fit the gradient; run the forward pass on this input first"
        );
        let place = self.index_place(self.sizes[0])?;
        let indices = match indices.place().expect(&place) {
            Ok(()) => indices.contiguous()?.apart_from(&self.out)?,
            Err(_) => indices.copy_to(&place)?,
        };
        self.run(Mode::Route(&indices))
    }

    fn index_place(&self, plane: [usize; MAX_DIMS]) -> Result<Place> {
        if self.out.stream().is_none() {
            return Ok(Place::Host(DType::Long));
        }
        let count: usize = plane.iter().product();
        ensure!(count <= MAX_DEVICE_PLANE, "a ClTensor cannot hold indices up to {count} exactly");
        Ok(self.out.place())
    }

    fn run(&self, mode: Mode) -> Result<()> {
        self.out.write_contiguous(&[&self.source], |out| match out.stream() {
            Some(stream) => self.launch(stream, out, mode),
            None => {
                with_float!(out, T => self.run_on_host::<T>(out, mode));
                Ok(())
            }
        })
    }

    fn run_on_host<T: Element>(&self, out: &View, mode: Mode) {
        let [[depth, height, width], [_, source_height, source_width]] = self.sizes;
        let source_plane: usize = self.sizes[1].iter().product();
        let (results, source) = (elements::<T>(out), elements::<T>(&self.source));
        let indices = match mode {
            Mode::Blend => &[],
            Mode::Largest(indices) | Mode::Route(indices) => elements::<i64>(indices),
        };
        let lowest = if T::DTYPE == DType::Float { f32::MIN.into() } else { f64::MIN };
        let mut lines = Vec::new();
        for (row, results) in results.chunks(width).enumerate() {
            let (plane, row_in_plane) = (row / (depth * height), row % (depth * height));
            let start = plane * source_plane;
            lines.clear();
            for (z, z_weight) in self.taps[0].of(row_in_plane / height) {
                let line =
                    |(y, weight)| ((z * source_height + y) * source_width, z_weight * weight);
                lines.extend(self.taps[1].of(row % height).map(line));
            }
            for (x, result) in results.iter().enumerate() {
                let taps = lines.iter().flat_map(|&(line, line_weight)| {
                    self.taps[2].of(x).map(move |(place, weight)| {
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

    fn launch(&self, stream: &Stream, out: &View, mode: Mode) -> Result<()> {
        let (variant, indices) = match mode {
            Mode::Blend => (0, &self.source),
            Mode::Largest(indices) => (1, indices),
            Mode::Route(indices) => (2, indices),
        };
        let kernel = stream.kernel(&SOURCE, variant, || defines(["MODE"], [variant]))?;
        let (mut words, mut entries) = (Words::default(), Vec::new());
        for (dim, taps) in self.taps.iter().enumerate() {
            words.sizes(self.sizes.map(|plane| plane[dim]));
            words.sizes([taps.depth, taps.pitch, entries.len()]);
            entries.extend(&taps.places);
            entries.extend(taps.weights.iter().map(|&weight| (weight as f32).to_bits() as i32));
        }
        entries.extend(self.taps[2].patterns(stream.tuning.width));
        let tables = View::of_numbers(DType::Int, entries.into_iter().map(f64::from))?
            .copy_to(&out.place().for_integers())?;

        // A CPU work-item takes whole rows.
        let width = self.sizes[0][2];
        let run = if stream.tuning.width == 1 { 1 } else { width };
        let cost = run * self.taps.iter().map(|taps| taps.depth).product::<usize>();
        let (range, share) = stream.tuning.item_tasks(&kernel, out.count() / run, cost);
        words.sizes([out, &self.source, indices].map(|view| view.layout.offset()));
        words.sizes([out.count() / run, share]);
        let indices =
            if variant == 1 { Arg::Out(buffer(indices)) } else { Arg::In(buffer(indices)) };
        let (source, tables) = (Arg::In(buffer(&self.source)), Arg::In(buffer(&tables)));
        stream.launch(
            &kernel,
            range,
            &[words.arg(), Arg::Out(buffer(out)), source, indices, tables],
        )
    }
}
