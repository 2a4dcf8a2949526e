//! Reductions on a device: one pass, or two when there are too few outputs to keep it busy.

use super::plan::Plan;
use super::{Reduce, Total};
use crate::device::Device;
use crate::device::kernel::{In, Out, Scalar, Shape, count_fits_kernels, kernel};
use crate::device::tape::Mode;
use crate::dtype::DType;
use crate::error::Result;
use crate::expr::Combine;
use crate::expr::reductions::{Accumulator, FIRST_MATCH, Growth};
use crate::host;
use crate::layout::{Dims, Layout};
use crate::ops::chain::total::Terms;
use crate::ops::{Primitive, Scale};
use crate::view::{Place, View};

kernel! {
    Kernel<'a>: "reduce" in ["convert.cl", "reduce/range.cl", "reduce/reduce.cl"];
    defines {
        term: &'a str,
        combine: &'a str,
        neutral: &'a str,
        binary: bool,
        along_rows: bool,
        max_strip: usize,
        /// Whether the results are positions, which `ranked` made.
        unranks: bool,
        /// See `kernels/reduce/range.cl` for these four.
        degree: usize,
        grows: bool,
        normalizes: bool,
        has_exponents: bool,
    }
    arguments {
        out: Out<'a>,
        a: In<'a>,
        b: In<'a>,
        strip: usize,
        outputs: usize,
        reduced: usize,
        splits: usize,
        piece: usize,
        /// From a partial result to its exponent, or 0 if these results are the last.
        exponent_gap: usize,
        root: bool,
        power: Scalar,
        divisor: Scalar,
        alpha: Scalar,
        beta: Scalar,
        surviving: Shape<'a>,
        folded: Shape<'a>,
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Pass {
    Only,
    /// Leaves a value and an exponent for each of this many pieces: 2 x splits x the outputs.
    First(usize),
    /// Its operands are those values and exponents.
    Second,
}

impl Total<'_> {
    fn lane(&self) -> DType {
        self.inputs[0].dtype().lane()
    }

    /// Torch7 accumulates floats in double, and doubles in nothing wider.
    fn extends_range(&self) -> bool {
        let leaves_range =
            self.reduction.growth != Growth::Bounded || self.reduction.combine == Combine::Product;
        self.lane() == DType::Float && leaves_range
    }
}

fn launch(reduce: &Reduce, device: &Device, plan: &Plan, pass: Pass) -> Result<()> {
    let Reduce { reduction, out, inputs: [a, b], scale, .. } = *reduce;
    let (terms, is_second) = (reduce.terms(), pass == Pass::Second);
    let extends = terms.extends_range();
    let splits = if let Pass::First(splits) = pass { splits } else { 1 };
    let (neutral, combine) = reduction.combine.source();
    let spec = Kernel {
        term: if is_second { reduction.combine.reduction() } else { reduction }.source,
        combine,
        neutral,
        binary: if is_second { extends } else { reduction.is_binary },
        along_rows: plan.along_rows,
        max_strip: plan.max_strip(),
        unranks: reduction == &FIRST_MATCH && !matches!(pass, Pass::First(_)),
        degree: match reduction.growth {
            Growth::Linear if extends => 1,
            Growth::Bilinear | Growth::Quadratic if extends => 2,
            _ => 0,
        },
        grows: extends && reduction.growth == Growth::Quadratic,
        normalizes: extends && reduction.combine == Combine::Product,
        has_exponents: extends && is_second,
        out: out.access(if scale.beta == 0.0 { Mode::Write } else { Mode::Update }),
        a: a.read(),
        b: if reduction.is_binary || is_second { b } else { a }.read(),
        strip: plan.strip(),
        outputs: plan.outputs,
        reduced: plan.reduced,
        splits,
        piece: plan.reduced.div_ceil(splits),
        exponent_gap: if matches!(pass, Pass::First(_)) { splits * plan.outputs } else { 0 },
        root: reduce.root,
        power: Scalar(reduce.power),
        divisor: Scalar(reduce.divisor),
        alpha: Scalar(scale.alpha),
        beta: Scalar(scale.beta),
        surviving: Shape(&plan.surviving),
        folded: Shape(&plan.folded),
    };
    device.launch(terms.lane(), plan.tasks(splits), spec)
}

fn plan<'a>(total: &Total, device: &'a Device, out: &Layout) -> Plan<'a> {
    Plan::new(device.tuning(total.lane()), out, total.inputs.map(|input| &input.layout))
}

/// Values and exponents: 2 x splits x the sizes that `plan` was made for, which are contiguous.
fn partials(total: &Total, device: &Device, plan: &Plan, sizes: &[usize]) -> Result<View> {
    let splits = plan.splits();
    let out = total.inputs[0].beside(total.lane(), &[&[2, splits], sizes].concat())?;
    let first = Reduce { power: total.power, ..Reduce::of(total.reduction, &out, total.inputs) };
    launch(&first, device, plan, Pass::First(splits)).map(|()| out)
}

/// Contiguous operands, with the surviving dimensions first, need one loop of each kind.
fn through_copies(reduce @ &Reduce { out, inputs, scale, .. }: &Reduce) -> Result<()> {
    let mut order: Dims = (0..out.rank()).collect();
    order.sort_by_key(|&dim| out.sizes()[dim] == 1);
    let ordered = |view: &View| view.with_layout(view.layout.permute(order.iter().copied()));
    let sizes = [out.count(), inputs[0].count() / out.count()];
    let [a, b] = inputs.map(|input| ordered(input).reshaped(&sizes));
    let results = View::temporary(&out.place(), &[out.count(), 1])?;
    if scale.beta != 0.0 {
        results.copy_from(out)?;
    }
    Reduce { out: &results, inputs: [&a?, &b?], ..*reduce }.run()?;
    out.copy_from(&results)
}

pub fn reduce(reduce: &Reduce, device: &Device) -> Result<()> {
    let (terms, out) = (reduce.terms(), reduce.out);
    count_fits_kernels(terms.inputs[0].count())?;
    if out.dtype() != terms.lane() && reduce.reduction != &FIRST_MATCH {
        let is_added_to = reduce.scale.beta != 0.0;
        return out.write_widened(is_added_to, |out| Reduce { out, ..*reduce }.run());
    }
    let is_plain = out.count() == 1 && !reduce.root && reduce.scale == Scale::ONE;
    let staged = is_plain.then(|| Terms::of(reduce.reduction, reduce.inputs, device)).flatten();
    if let Some(terms) = staged.filter(|terms| terms.pieces() == 1) {
        return terms.sum(out, reduce.divisor, device);
    }
    let direct = plan(&terms, device, &out.layout);
    if !direct.fits(&out.layout) {
        return through_copies(reduce);
    }
    if direct.splits() == 1 {
        return launch(reduce, device, &direct, Pass::Only);
    }
    let first = plan(&terms, device, &Layout::contiguous(out.sizes(), 0)?);
    let partials = partials(&terms, device, &first, out.sizes())?;
    let [values, exponents] = [0, 1].map(|half| partials.map_layout(|all| all.select(0, half)));
    let out = &out.map_layout(|layout| layout.unsqueeze(0));
    let second = Reduce { out, inputs: [&values, &exponents], ..*reduce };
    let plan = plan(&second.terms(), device, &out.layout).for_partials();
    launch(&second, device, &plan, Pass::Second)
}

/// The few partial results are combined on the host, in 64 bits.
pub fn total(total: &Total, device: &Device) -> Result<f64> {
    let count = total.inputs[0].count();
    count_fits_kernels(count)?;
    if let Some(terms) = Terms::of(total.reduction, total.inputs, device)
        && let Some(sum) = terms.total(device)?
    {
        return Ok(sum);
    }
    let one = Layout::contiguous(&Dims::from_elem(1, total.inputs[0].rank()), 0)?;
    let plan = plan(total, device, &one);
    if !plan.fits(&one) {
        let [a, b] = total.inputs.map(|input| input.reshaped(&[count]));
        return Total { inputs: [&a?, &b?], ..*total }.run();
    }
    let partials = partials(total, device, &plan, &[1])?.copy_to(&Place::Host(total.lane()))?;
    let (combine, splits) = (total.reduction.combine, partials.sizes()[1]);
    if total.lane().is_integer() {
        let values = host::read_all::<i64>(partials.host())?.into_iter().take(splits);
        return Ok(values.fold(i64::start(combine), |all, value| all.join(combine, value)) as f64);
    }
    let numbers = partials.numbers()?;
    let pieces = numbers[..splits].iter().zip(&numbers[splits..]);
    if combine == Combine::Product && total.extends_range() {
        return Ok(product_of_pieces(pieces));
    }
    let values = pieces.map(|(value, exponent)| value * exponent.exp2());
    Ok(values.fold(combine.identity(), |all, value| all.join(combine, value)))
}

/// The pieces are mantissas with their exponents, and some may be beyond even a double's range.
fn product_of_pieces<'a>(pieces: impl Iterator<Item = (&'a f64, &'a f64)>) -> f64 {
    let (mantissa, exponent) = pieces.fold((1.0f64, 0.0), |(mantissa, sum), (value, exponent)| {
        let product = mantissa * value;
        let carry = if product.is_normal() { product.abs().log2().floor() } else { 0.0 };
        (product / carry.exp2(), sum + exponent + carry)
    });
    if mantissa.is_normal() { mantissa * exponent.exp2() } else { mantissa }
}
