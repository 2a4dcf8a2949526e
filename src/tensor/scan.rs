//! Running sums and products along one dimension.

use super::{Resolve, Tensor, View};
use crate::error::Result;
use crate::expr::Combine;
use crate::host::{self, Host};

pub fn scan(combine: Combine, result: &Tensor, x: &View, dim: usize) -> Result<()> {
    let out = result.resized(x.sizes())?;
    if let Some(stream) = x.stream() {
        let x = x.contiguous()?;
        return out.write_contiguous(&[&x], |out| {
            stream.scan(combine, stream.array(out)?, stream.array(&x)?, dim)
        });
    }
    let along_last = |view: &View| view.map_layout(|layout| layout.transpose(dim, x.rank() - 1));
    out.write_apart(&[x], |out| {
        host::order::scan(combine, Host.array(&along_last(out))?, Host.array(&along_last(x))?);
        Ok(())
    })
}
