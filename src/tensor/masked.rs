//! Reading and writing through masks. A mask has the count of its tensor, and any shape.

use super::elementwise::apply;
use super::{Resolve, Tensor, View, index};
use crate::error::{Result, ensure};
use crate::expr::{Input, arithmetic};
use crate::host::{Host, masked};
use crate::stream::CountedMask;

/// Checks `mask` against `x`, and returns it where `x` lives.
fn prepare(mask: &View, x: &View) -> Result<View> {
    x.layout.expect_count_of(&mask.layout)?;
    if mask.stream().is_some() {
        mask.place().expect(&x.place())?;
        return Ok(mask.clone());
    }
    let largest = if mask.is_empty() { 0 } else { masked::largest(Host.array(mask)?) };
    ensure!(largest <= 1, "a mask can hold only 0 and 1, not {largest}");
    if x.stream().is_some() { mask.copy_to(&x.place()) } else { Ok(mask.clone()) }
}

pub fn fill(out: &View, mask: &View, value: Input<&View>) -> Result<()> {
    let mask = prepare(mask, out)?;
    apply(&arithmetic::MASKED_FILL, out, &[Input::Tensor(out), Input::Tensor(&mask), value])
}

/// The number of ones in a host mask.
fn count_on_host(mask: &View) -> Result<Option<usize>> {
    mask.stream().is_none().then(|| Host.array(mask).map(masked::count)).transpose()
}

pub fn select(result: &Tensor, x: &View, mask: &View) -> Result<()> {
    let set = prepare(mask, x)?;
    if x.is_empty() {
        return result.resize(&[]);
    }
    let known = count_on_host(mask)?;
    let Some(stream) = x.stream() else {
        return unless_empty(result, known.expect("a host call has a host mask"), |out| {
            out.write_apart(&[x, mask], |out| {
                masked::select(Host.array(out)?, Host.array(x)?, Host.array(mask)?);
                Ok(())
            })
        });
    };
    let (x, set) = (x.contiguous()?, set.contiguous()?);
    let counted = CountedMask::new(stream, stream.array(&set)?)?;
    unless_empty(result, known.map_or_else(|| counted.total(), Ok)?, |out| {
        out.write_contiguous(&[&x, &set], |out| {
            counted.select(stream.array(out)?, stream.array(&x)?)
        })
    })
}

/// Makes `result` a vector of `count`, and lets `write` fill it.
fn unless_empty(result: &Tensor, count: usize, write: impl Fn(&View) -> Result<()>) -> Result<()> {
    let out = result.resized(&[count])?;
    if count == 0 { Ok(()) } else { write(&out) }
}

/// Gives the set cells of `out` the first elements of `source`.
pub fn copy(out: &View, mask: &View, source: &View) -> Result<()> {
    let set = prepare(mask, out)?;
    if out.is_empty() {
        return Ok(());
    }
    let (source, set) = (source.apart_from(out)?, set.apart_from(out)?);
    let long_enough = |ones: usize| {
        let has = source.count();
        ensure!(ones <= has, "the mask has {ones} ones, but the source has only {has} elements");
        Ok(())
    };
    let known = count_on_host(mask)?;
    known.map_or(Ok(()), long_enough)?;
    let Some(stream) = out.stream() else {
        if !source.is_empty() {
            masked::copy(Host.array(out)?, Host.array(&source)?, Host.array(&set)?);
        }
        return Ok(());
    };
    ensure!(
        !out.layout.repeats_cells(),
        "cannot write in parallel to a view whose elements share memory (from expand or unfold); clone it first"
    );
    let set = set.contiguous()?;
    let counted = CountedMask::new(stream, stream.array(&set)?)?;
    if source.is_empty() {
        return long_enough(counted.total()?);
    }
    let (packed, list) = (out.contiguous()?, source.contiguous()?);
    let checked = known.is_some() || list.count() >= out.count();
    counted.copy(stream.array(&packed)?, stream.array(&list)?, checked)?;
    out.copy_from(&packed)
}

/// A row of coordinates for each element that is not zero.
pub fn nonzero(result: &Tensor, x: &View) -> Result<()> {
    let Some(&longest) = x.sizes().iter().max() else { return result.resize(&[]) };
    index::expect_exact(result, longest)?;
    let deliver = |count: usize, write: &dyn Fn(&View) -> Result<()>| {
        if count == 0 {
            return result.resize(&[]);
        }
        let rows = View::temporary(&x.place().for_integers(), &[count, x.rank()])?;
        write(&rows)?;
        index::deliver(result, &rows)
    };
    let Some(stream) = x.stream() else {
        let mask = Host.array(x)?;
        return deliver(masked::count(mask), &|rows| {
            Host.array(rows).map(|rows| masked::coordinates(rows, mask))
        });
    };
    let set = x.contiguous()?;
    let counted = CountedMask::new(stream, stream.array(&set)?)?;
    deliver(counted.total()?, &|rows| counted.coordinates(stream.array(rows)?))
}
