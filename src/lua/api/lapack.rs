//! Linear solvers and decompositions.

use super::{BOTH, Call, Group, Reply, arithmetic};
use crate::dtype::DType;
use crate::error::{Result, bail};
use crate::tensor::Tensor;
use crate::tensor::lapack::{self, Triangle};
use crate::view::Place;

/// Reads an option that is one of two letters. The first is the default.
pub fn second_letter(call: &Call, position: usize, [first, second]: [char; 2]) -> Result<bool> {
    if !call.has(position) {
        return Ok(false);
    }
    match call.text(position) {
        text if text.starts_with([first, second]) => Ok(text.starts_with(second)),
        text => bail!("the option is '{text}', expected '{first}' or '{second}'"),
    }
}

fn lower(call: &Call, position: usize) -> Result<bool> {
    second_letter(call, position, ['U', 'L'])
}

fn transposed(call: &Call, position: usize) -> Result<bool> {
    second_letter(call, position, ['N', 'T'])
}

fn with_vectors(call: &Call) -> Result<bool> {
    second_letter(call, 3, ['N', 'V'])
}

fn results<const N: usize>(call: &Call) -> [&Tensor; N] {
    std::array::from_fn(|position| call.tensor(position))
}

fn trtrs(call: &Call) -> Result<()> {
    let unit = second_letter(call, 6, ['N', 'U'])?;
    let triangle = Triangle { lower: lower(call, 4)?, transposed: transposed(call, 5)?, unit };
    lapack::trtrs(results(call), &call.view(2)?, &call.view(3)?, triangle)
}

/// For `out [pivots] a triangle tolerance`.
fn pstrf(call: &Call) -> Result<Reply> {
    let (a, given) = (call.len() - 3, call.len() == 5);
    let place = Place::Host(DType::Int);
    let pivots = if given { call.tensor(1).clone() } else { Tensor::empty(place.clone()) };
    pivots.place().expect(&place)?;
    lapack::pstrf(
        [call.tensor(0), &pivots],
        &call.view(a)?,
        lower(call, a + 1)?,
        call.number(a + 2),
    )?;
    Ok(Reply::Many(vec![call.reply(0), if given { call.reply(1) } else { pivots.into() }]))
}

fn ormqr(call: &Call) -> Result<()> {
    let operands = [&call.view(1)?, &call.view(2)?, &call.view(3)?];
    lapack::ormqr(
        call.tensor(0),
        operands,
        second_letter(call, 4, ['L', 'R'])?,
        transposed(call, 5)?,
    )
}

pub(super) const GROUPS: &[Group] = &[arithmetic(
    BOTH,
    rows! {
        "gesv", "out? out? T T:2", |c| lapack::gesv(results(c), &c.view(2)?, &c.view(3)?);
        "gels", "out? out? T T:2", |c| lapack::gels(results(c), &c.view(2)?, &c.view(3)?);
        "trtrs", "out? out? T T:2 text? text? text?", |c| trtrs(c);
        "inverse", "out? T:2", |c| lapack::inverse(c.tensor(0), &c.view(1)?);
        "potrf", "out? T:2 text?", |c| lapack::potrf(c.tensor(0), &c.view(1)?, lower(c, 2)?);
        "potri", "out? T:2 text?", |c| lapack::potri(c.tensor(0), &c.view(1)?, lower(c, 2)?);
        "potrs", "out? T T:2 text?",
            |c| lapack::potrs(c.tensor(0), &c.view(1)?, &c.view(2)?, lower(c, 3)?);
        "pstrf", "out? T:2 text? n=-1", |c| pstrf(c);
        "pstrf", "self any T:2 text? n=-1", |c| pstrf(c);
        "symeig", "out? out? T:2 text? text?",
            |c| lapack::symeig(results(c), &c.view(2)?, with_vectors(c)?, lower(c, 4)?);
        "eig", "out? out? T:2 text?", |c| lapack::eig(results(c), &c.view(2)?, with_vectors(c)?);
        "svd", "out? out? out? T:2 text?",
            |c| lapack::svd(results(c), &c.view(3)?, second_letter(c, 4, ['S', 'A'])?);
        "qr", "out? out? T:2", |c| lapack::qr(results(c), &c.view(2)?);
        "geqrf", "out? out? T:2", |c| lapack::geqrf(results(c), &c.view(2)?);
        "orgqr", "out? T:2 T:1", |c| lapack::orgqr(c.tensor(0), &c.view(1)?, &c.view(2)?);
        "ormqr", "out? T:2 T:1 T text? text?", |c| ormqr(c);
    },
)];
