//! The negative log-likelihood of a batch, and its gradient.

use super::expect_floats;
use crate::cl::{Arg, Range};
use crate::dtype::DType;
use crate::error::{Result, bail, ensure};
use crate::stream::{Source, Stream, Words};
use crate::tensor::index::{self, Prepared};
use crate::tensor::{Resolve, Tensor, View};

static SOURCE: Source =
    Source { entry: "class_nll", text: include_str!("../../kernels/class_nll.cl") };

pub struct ClassNll {
    /// Batch x classes.
    input: View,
    targets: Prepared,
    weights: Option<View>,
    averaged: bool,
    ignored: i64,
}

impl ClassNll {
    pub fn new(
        input: View,
        targets: &View,
        weights: Option<View>,
        averaged: bool,
        ignored: i64,
    ) -> Result<Self> {
        expect_floats(&input)?;
        let &[rows, classes] = input.sizes() else {
            bail!("the input must be batch x classes, not {}", input.layout.shape())
        };
        ensure!(
            targets.rank() == 1,
            "the targets must be a vector, not {}",
            targets.layout.shape()
        );
        targets.layout.expect_sizes("the target", &[rows])?;
        let weights = weights.map(|weights| weights.reshaped(&[classes])).transpose()?;
        let targets = index::prepare(targets, &input.place(), classes, Some(ignored as f64))?;
        Ok(Self { input, targets, weights, averaged, ignored })
    }

    /// The cell in `matrix` and the weight of each row that counts.
    fn terms(&self, matrix: &View) -> Result<Vec<(usize, f64)>> {
        let weights = self.weights.as_ref().map(View::numbers).transpose()?;
        let (offset, strides) = (matrix.layout.offset(), matrix.layout.strides());
        let rows = self.targets.view.numbers()?.into_iter().enumerate();
        let terms =
            rows.filter(|&(_, target)| target != self.ignored as f64).map(|(row, target)| {
                let class = target as usize - 1;
                (
                    offset + row * strides[0] + class * strides[1],
                    weights.as_ref().map_or(1.0, |all| all[class]),
                )
            });
        Ok(terms.collect())
    }

    /// Both results become vectors of one element.
    pub fn forward(&self, loss: &Tensor, total_weight: &Tensor) -> Result<()> {
        let (loss, total_weight) = (loss.resized(&[1])?, total_weight.resized(&[1])?);
        if let Some(stream) = self.input.stream() {
            return self.launch(stream, &self.input, &total_weight, Some(&loss));
        }
        let (mut sum, mut total) = (0.0, 0.0);
        for (cell, weight) in self.terms(&self.input)? {
            sum -= weight * self.input.get(cell)?;
            total += weight;
        }
        loss.fill(if self.averaged && total != 0.0 { sum / total } else { sum })?;
        total_weight.fill(total)
    }

    pub fn backward(&self, result: &Tensor, total_weight: &View) -> Result<()> {
        ensure!(
            total_weight.count() == 1,
            "the total weight is missing; run the forward pass first"
        );
        result.resized(self.input.sizes())?.write_apart(
            &[&self.targets.view, total_weight],
            |out| {
                if let Some(stream) = out.stream() {
                    return self.launch(stream, out, total_weight, None);
                }
                let total = total_weight.first()?;
                let divisor = if self.averaged { total } else { 1.0 };
                let terms = self.terms(out)?;
                out.fill(0.0)?;
                terms
                    .into_iter()
                    .filter(|_| total > 0.0)
                    .try_for_each(|(cell, weight)| out.set(cell, -weight / divisor))
            },
        )
    }

    /// Computes the loss if there is one to write, and otherwise the gradient into `matrix`.
    fn launch(
        &self,
        stream: &Stream,
        matrix: &View,
        total: &View,
        loss: Option<&View>,
    ) -> Result<()> {
        let gradient = usize::from(loss.is_none());
        let kernel = stream.kernel(&SOURCE, gradient, || vec![format!("GRADIENT {gradient}")])?;
        let buffer = |view| stream.array(view).map(|array| &**array.buffer);
        let (targets, weights) = (&self.targets.view, self.weights.as_ref().unwrap_or(&self.input));
        let (fault, op) =
            stream.index_fault_word("ClassNLLCriterion", buffer(targets)?, self.targets.checked)?;

        let (rows, classes) = (matrix.sizes()[0], matrix.sizes()[1]);
        let (range, share) = stream.tuning.group_tasks(&kernel, rows, classes);
        let start = |view: &View| [view.layout.offset(), view.layout.strides()[0]];
        let mut words = Words::default();
        words
            .sizes([rows, classes, share])
            .sizes(start(matrix))
            .sizes([matrix.layout.strides()[1]]);
        words.sizes(start(targets)).sizes([usize::from(targets.dtype() == DType::Int), op]);
        words.sizes(start(weights)).sizes([usize::from(self.weights.is_some())]);
        words.sizes([
            loss.unwrap_or(total).layout.offset(),
            total.layout.offset(),
            usize::from(self.averaged),
        ]);
        words.sizes([self.ignored.clamp(i32::MIN.into(), i32::MAX.into()) as usize]);

        let (targets, weights, fault) =
            (Arg::In(buffer(targets)?), Arg::In(buffer(weights)?), Arg::Out(&fault));
        let (matrix, total) = (buffer(matrix)?, buffer(total)?);
        match loss {
            None => stream.launch(
                &kernel,
                range,
                &[words.arg(), Arg::Out(matrix), targets, weights, Arg::In(total), fault],
            ),
            Some(loss) => {
                let args = [
                    words.arg(),
                    Arg::In(matrix),
                    targets,
                    weights,
                    Arg::Out(total),
                    fault,
                    Arg::Out(buffer(loss)?),
                ];
                stream.launch(&kernel, Range { groups: 1, ..range }, &args)
            }
        }
    }
}
