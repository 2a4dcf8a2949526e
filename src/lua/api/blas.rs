//! Matrix and vector products.

use super::{Call, Row};
use crate::error::Result;
use crate::ops::Scale;
use crate::tensor::blas::Product;

/// For `out a b`.
fn plain(call: &Call) -> Result<Product<'_>> {
    Ok(Product {
        result: call.tensor(0),
        addend: None,
        a: call.view(1)?,
        b: call.view(2)?,
        scale: Scale::ONE,
    })
}

/// For `out [beta] addend alpha a b`.
fn added(call: &Call) -> Result<Product<'_>> {
    let addend = call.len() - 4;
    let beta = if addend == 2 { call.number(1) } else { 1.0 };
    Ok(Product {
        result: call.tensor(0),
        addend: Some(call.view(addend)?),
        a: call.view(addend + 2)?,
        b: call.view(addend + 3)?,
        scale: Scale { alpha: call.number(addend + 1), beta },
    })
}

/// In a method, a lone number is alpha, so the form without beta comes first.
pub const ROWS: &[Row] = rows! {
    "mv", "out T:2 T:1", |c| plain(c)?.matrix_vector();
    "mm", "out T:2 T:2", |c| plain(c)?.matrix_matrix();
    "ger", "out T:1 T:1", |c| plain(c)?.outer();
    "bmm", "out T:3 T:3", |c| plain(c)?.batched();
    "addmv", "out src:1 n=1 T:2 T:1", |c| added(c)?.matrix_vector();
    "addmv", "out n src:1 n=1 T:2 T:1", |c| added(c)?.matrix_vector();
    "addmm", "out src:2 n=1 T:2 T:2", |c| added(c)?.matrix_matrix();
    "addmm", "out n src:2 n=1 T:2 T:2", |c| added(c)?.matrix_matrix();
    "addr", "out src:2 n=1 T:1 T:1", |c| added(c)?.outer();
    "addr", "out n src:2 n=1 T:1 T:1", |c| added(c)?.outer();
    "addbmm", "out src:2 n=1 T:3 T:3", |c| added(c)?.summed_batch();
    "addbmm", "out n src:2 n=1 T:3 T:3", |c| added(c)?.summed_batch();
    "baddbmm", "out src:3 n=1 T:3 T:3", |c| added(c)?.batched();
    "baddbmm", "out n src:3 n=1 T:3 T:3", |c| added(c)?.batched();
};
