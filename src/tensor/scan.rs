//! Running sums and products along one dimension.

use super::{Resolve, Tensor, View};
use crate::error::Result;
use crate::expr::Combine;
use crate::host::{self, Cursor, Host};

pub fn scan(combine: Combine, result: &Tensor, x: &View, dim: usize) -> Result<()> {
    let along_last = |view: &View| view.map_layout(|layout| layout.transpose(dim, x.rank() - 1));
    let mut values = host::read_all::<f64>(Host.array(&along_last(x))?)?;
    for line in values.chunks_mut(x.sizes()[dim]) {
        let mut total = combine.identity();
        for value in line {
            total = combine.apply(total, *value);
            *value = total;
        }
    }
    Cursor::new(Host.array(&along_last(&result.resized(x.sizes())?))?).write(&mut values);
    Ok(())
}
