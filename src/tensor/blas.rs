//! Matrix and vector products: `result = beta * addend + alpha * a * b`.
//!
//! Without an addend, the result is resized to fit the product.

use super::Tensor;
use super::elementwise::map;
use crate::error::{Result, ensure};
use crate::expr::Input::{Number, Tensor as Operand};
use crate::expr::arithmetic;
use crate::layout::Layout;
use crate::ops::Scale;
use crate::ops::matmul::multiply;
use crate::view::View;

pub struct Product<'a> {
    pub result: &'a Tensor,
    pub addend: Option<View>,
    pub a: View,
    pub b: View,
    pub scale: Scale,
}

impl Product<'_> {
    fn expect_inner(&self, a_dim: usize, b_dim: usize) -> Result<()> {
        let (a, b) = (&self.a.layout, &self.b.layout);
        ensure!(
            a.sizes()[a_dim] == b.sizes()[b_dim],
            "size mismatch: cannot multiply {} by {}",
            a.shape(),
            b.shape()
        );
        Ok(())
    }

    /// The resized result, and the addend.
    fn prepare(&self, sizes: &[usize]) -> Result<(View, View)> {
        if let Some(addend) = &self.addend {
            addend.layout.expect_sizes("the tensor added to the product", sizes)?;
        }
        let out = self.result.resized(sizes)?;
        Ok((out.clone(), self.addend.clone().unwrap_or(out)))
    }

    /// `batched` turns the result's layout into batch x rows x columns, as `factors` are.
    fn run(
        &self,
        sizes: &[usize],
        batched: fn(Layout) -> Layout,
        factors: [&View; 2],
    ) -> Result<()> {
        let (out, addend) = self.prepare(sizes)?;
        multiply(&out.map_layout(batched), &addend.map_layout(batched), factors, self.scale)
    }

    pub fn matrix_vector(&self) -> Result<()> {
        self.expect_inner(1, 0)?;
        let column = |layout: Layout| layout.unsqueeze(1).unsqueeze(0);
        self.run(
            &self.a.sizes()[..1],
            column,
            [&self.a.map_layout(one_batch), &self.b.map_layout(column)],
        )
    }

    pub fn matrix_matrix(&self) -> Result<()> {
        self.expect_inner(1, 0)?;
        let sizes = [self.a.sizes()[0], self.b.sizes()[1]];
        self.run(&sizes, one_batch, [&self.a.map_layout(one_batch), &self.b.map_layout(one_batch)])
    }

    pub fn batched(&self) -> Result<()> {
        self.expect_inner(0, 0)?;
        self.expect_inner(2, 1)?;
        let sizes = [self.a.sizes()[0], self.a.sizes()[1], self.b.sizes()[2]];
        self.run(&sizes, |layout| layout, [&self.a, &self.b])
    }

    /// The sum over a batch is one product, with the batch folded into the inner dimension.
    pub fn summed_batch(&self) -> Result<()> {
        self.expect_inner(0, 0)?;
        self.expect_inner(2, 1)?;
        let (m, n) = (self.a.sizes()[1], self.b.sizes()[2]);
        let depth = self.a.count() / m;
        let a = self.a.map_layout(|layout| layout.transpose(0, 1)).reshaped(&[1, m, depth])?;
        self.run(&[m, n], one_batch, [&a, &self.b.reshaped(&[1, depth, n])?])
    }

    /// Element-wise, so that it fuses with its neighbours.
    pub fn outer(&self) -> Result<()> {
        let sizes = [self.a.count(), self.b.count()];
        let (_, addend) = self.prepare(&sizes)?;
        let (column, row) = (self.a.spread(0, &sizes)?, self.b.spread(1, &sizes)?);
        let (alpha, x, y) = (Number(self.scale.alpha), Operand(&column), Operand(&row));
        match self.scale.beta {
            0.0 => map(&arithmetic::PRODUCT, self.result, &[alpha, x, y]),
            1.0 => map(&arithmetic::ADDCMUL, self.result, &[Operand(&addend), alpha, x, y]),
            beta => map(
                &arithmetic::SUM_OF_PRODUCTS,
                self.result,
                &[Operand(&addend), Number(beta), alpha, x, y],
            ),
        }
    }
}

fn one_batch(layout: Layout) -> Layout {
    layout.unsqueeze(0)
}
