//! The pixel loops of the `image` package. They run on the host, in double precision.

pub mod color;
pub mod scale;
pub mod warp;

use crate::dtype::DType;
use crate::error::{Result, bail};
use crate::host::{self, Cursor};
use crate::view::View;

/// Channels of rows of pixels.
pub struct Planes {
    values: Vec<f64>,
    channels: usize,
    height: usize,
    width: usize,
}

fn sizes_of(view: &View) -> Result<[usize; 3]> {
    match *view.sizes() {
        [height, width] => Ok([1, height, width]),
        [channels, height, width] => Ok([channels, height, width]),
        _ => bail!("expected a 2D or 3D picture, got {}", view.layout.shape()),
    }
}

impl Planes {
    fn zeroed([channels, height, width]: [usize; 3]) -> Result<Self> {
        let count = channels.saturating_mul(height).saturating_mul(width);
        Ok(Self { values: host::vector(0.0, count)?, channels, height, width })
    }

    fn read(view: &View) -> Result<Self> {
        let [channels, height, width] = sizes_of(view)?;
        Ok(Self { values: view.numbers()?, channels, height, width })
    }

    fn area(&self) -> usize {
        self.height * self.width
    }

    /// Bytes are rounded and saturate. Other integers are cut, as in any copy.
    fn quantise(&mut self, dtype: DType) {
        if dtype == DType::Byte {
            self.values.iter_mut().for_each(|value| *value = f64::from((*value + 0.5) as u8));
        }
    }

    fn write(mut self, out: &View) -> Result<()> {
        out.layout.expect_count_of(&crate::layout::Layout::run(0, self.values.len()))?;
        self.quantise(out.dtype());
        Cursor::new(out.on_host()?).write(&mut self.values);
        Ok(())
    }
}

/// The weights of the four pixels around a point that lies `t` past the second.
fn catmull_rom(t: f64) -> [f64; 4] {
    let near = |d: f64| 1.0 + d * d * (1.5 * d - 2.5);
    let far = |d: f64| -0.5 * d * (1.0 - d) * (1.0 - d);
    [far(t), near(t), near(1.0 - t), far(1.0 - t)]
}
