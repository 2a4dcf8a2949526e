//! OpenCL code from the user, run on tensors.

use super::{Resolve, View};
use crate::cl::{Arg, Kernel, Range};
use crate::error::{Error, Result, ensure};
use crate::layout::Relation;
use crate::stream::Stream;

/// As in the 2016 cltorch, whose kernels may rely on it.
const DEFAULT_GROUP_SIZE: usize = 64;

pub fn stream_of(view: &View) -> Result<&Stream> {
    view.stream().ok_or_else(|| Error::Type {
        expected: "torch.ClTensor".into(),
        found: view.place().class().tensor_name(),
    })
}

/// Runs `code` on each element of `x`, with those of up to two inputs of equal count.
pub fn map(code: &str, x: &View, inputs: &[View]) -> Result<()> {
    let stream = stream_of(x)?;
    inputs.iter().try_for_each(|input| x.layout.expect_count_of(&input.layout))?;
    ensure!(
        !x.layout.repeats_cells(),
        "several elements of the tensor are one cell, as after expand; clone it first"
    );
    let kernel = stream.map_kernel(1 + inputs.len(), code)?;
    if x.is_empty() {
        return Ok(());
    }
    let operand = |i: usize| match inputs.get(i) {
        Some(input) if input.relation(x) == Relation::Overlapping => {
            input.duplicate()?.reshaped(x.sizes())
        }
        input => input.unwrap_or(x).reshaped(x.sizes()),
    };
    let (y, z) = (operand(0)?, operand(1)?);
    let run = |x: &View, y: &View, z: &View| {
        stream.array(x)?.buffer.expect_intact()?;
        stream.map_user_code(&kernel, [stream.array(x)?, stream.array(y)?, stream.array(z)?])
    };
    if Stream::can_map([&x.layout, &y.layout, &z.layout]) {
        return run(x, &y, &z);
    }
    let copy = x.contiguous()?;
    run(&copy, &y.contiguous()?, &z.contiguous()?)?;
    x.copy_from(&copy)
}

/// An argument of a whole kernel.
pub enum Argument {
    Int(i32),
    Float(f32),
    Tensor { view: View, read: bool, written: bool },
}

/// The work that the user asked for. By default there is a work-item for each element of the
/// largest tensor that is written.
pub struct Work {
    pub groups: Option<usize>,
    pub group_size: Option<usize>,
}

impl Work {
    fn range(&self, kernel: &Kernel, elements: usize) -> Result<Range> {
        let limit = kernel.max_group_size;
        let group_size = self.group_size.unwrap_or(DEFAULT_GROUP_SIZE.min(limit));
        ensure!(
            (1..=limit).contains(&group_size),
            "workgroupSize {group_size} out of range 1 to {limit} for this kernel and device"
        );
        let (groups, most) =
            (self.groups.unwrap_or(elements.div_ceil(group_size)), u32::MAX as usize / group_size);
        ensure!((1..=most).contains(&groups), "numWorkgroups {groups} out of range 1 to {most}");
        Ok(Range { groups, group_size })
    }
}

/// Each tensor becomes two parameters: its description, and its whole storage. Descriptions are
/// uploaded only if `described`.
pub fn run(
    stream: &Stream,
    kernel: &Kernel,
    arguments: &[Argument],
    work: &Work,
    described: bool,
) -> Result<()> {
    let (mut descriptions, mut elements) = (Vec::new(), 0);
    for argument in arguments {
        let Argument::Tensor { view, read, written } = argument else { continue };
        let buffer = stream.array(view)?.buffer;
        if *read {
            buffer.expect_intact()?;
        }
        if *written {
            elements = elements.max(view.count());
        }
        if described {
            descriptions.push(stream.describe(&view.layout)?);
        }
    }
    let (mut descriptions, mut args) = (descriptions.iter(), Vec::new());
    for argument in arguments {
        match argument {
            Argument::Int(value) => args.push(Arg::Uint(value.cast_unsigned())),
            Argument::Float(value) => args.push(Arg::Float(*value)),
            Argument::Tensor { view, written, .. } => {
                let buffer = stream.array(view)?.buffer;
                let data = || if *written { Arg::Out(buffer) } else { Arg::In(buffer) };
                args.extend([descriptions.next().map_or_else(data, |info| Arg::In(info)), data()]);
            }
        }
    }
    stream.launch(kernel, work.range(kernel, elements)?, &args)
}
