//! Running totals on the host. They accumulate in 64 bits, as Torch7's do.

use super::Scan;
use crate::dtype::Lane;
use crate::expr::Combine;
use crate::host::{Array, BLOCK, Cursor, blocks};

/// Along the last dimension.
fn scan_as<T: Lane>(combine: Combine, out: Array, x: Array) {
    let (mut source, mut target) = (Cursor::new(x), Cursor::new(out));
    let (length, mut block) = (x.layout.sizes()[x.layout.rank() - 1], [T::default(); BLOCK]);
    let (mut total, mut left) = (T::default(), 0);
    for len in blocks(x.layout.count(), BLOCK) {
        source.read(&mut block[..len]);
        for value in &mut block[..len] {
            if left == 0 {
                (total, left) = (T::from_f64(combine.identity()), length);
            }
            total = if combine == Combine::Sum { total.plus(*value) } else { total.times(*value) };
            (*value, left) = (total, left - 1);
        }
        target.write(&mut block[..len]);
    }
}

pub fn run(&Scan { combine, out, x, dim }: &Scan) {
    let [out, x] =
        [out, x].map(|view| view.map_layout(|layout| layout.transpose(dim, x.rank() - 1)));
    match x.dtype().is_integer() {
        true => scan_as::<i64>(combine, out.host(), x.host()),
        false => scan_as::<f64>(combine, out.host(), x.host()),
    }
}
