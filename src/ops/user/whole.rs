//! The user's own kernels, with the arguments that the 2016 cltorch gave them.

use std::sync::Arc;

use super::errors::at_users_line;
use super::{expect_cl_tensor, wrong_type};
use crate::cl::{Kernel, Range};
use crate::device::kernel::{Recorded, Slot};
use crate::device::tape::{Access, Mode};
use crate::device::{Array, Device};
use crate::dtype::DType;
use crate::error::{Result, bail, ensure};
use crate::layout::Layout;
use crate::ops::Primitive;
use crate::view::View;

/// As in the 2016 cltorch, whose kernels may rely on it.
const DEFAULT_GROUP_SIZE: usize = 64;
/// The length of the arrays in `TensorInfoCl`.
const INFO_DIMS: usize = 25;

pub struct Program<'a> {
    /// The kernel function's name.
    pub entry: &'a str,
    pub source: &'a str,
    /// The parts of the source that the user wrote, as `(name, text)`.
    pub pieces: &'a [(&'a str, &'a str)],
}

impl Program<'_> {
    pub fn build(&self, device: &Device) -> Result<Arc<Kernel>> {
        let Self { entry, source, pieces } = *self;
        device.kernel(source.as_bytes(), || {
            let built = device.compiler.build(entry, entry, source);
            built.map_err(|error| at_users_line(&error, source, pieces).unwrap_or(error))
        })
    }
}

pub enum Argument {
    Int(i32),
    Float(f32),
    /// It becomes two parameters: its description, and its whole storage.
    Tensor {
        view: View,
        written: bool,
    },
}

/// By default there is a work-item for each element of the largest tensor that is written.
pub struct UserKernel<'a> {
    pub program: Program<'a>,
    /// One at least is a tensor.
    pub arguments: &'a [Argument],
    pub groups: Option<usize>,
    pub group_size: Option<usize>,
}

/// A `TensorInfoCl`: sizes, strides, offset and the number of dimensions.
fn describe(view: &View) -> Result<View> {
    let (layout, rank) = (&view.layout, view.rank());
    if rank > INFO_DIMS {
        bail!("a kernel takes at most {INFO_DIMS} dimensions, got {rank}");
    }
    let mut fields = [0; 2 * INFO_DIMS + 2];
    fields[..rank].copy_from_slice(layout.sizes());
    fields[INFO_DIMS..][..rank].copy_from_slice(layout.strides());
    fields[2 * INFO_DIMS..].copy_from_slice(&[layout.offset(), rank]);
    let fields = View::of_numbers(DType::Int, fields.into_iter().map(|field| field as f64))?;
    fields.copy_to(&view.place().with(DType::Int))
}

impl UserKernel<'_> {
    fn range(&self, kernel: &Kernel) -> Result<Range> {
        let written = self.arguments.iter().map(|argument| match argument {
            Argument::Tensor { view, written: true } => view.count(),
            _ => 0,
        });
        let (elements, limit) = (written.max().unwrap_or(0), kernel.max_group_size);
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

impl<'a> Primitive<'a> for UserKernel<'a> {
    type Output = ();

    fn operands(&self) -> impl Iterator<Item = &'a View> {
        self.arguments.iter().filter_map(|argument| match argument {
            Argument::Tensor { view, .. } => Some(view),
            _ => None,
        })
    }

    fn check(&self) -> Result<()> {
        self.operands().try_for_each(expect_cl_tensor)
    }

    fn on_host(self) -> Result<()> {
        Err(wrong_type(self.operands().next().expect("one is a tensor")))
    }

    fn on_device(self, device: &Device) -> Result<()> {
        let kernel = self.program.build(device)?;
        let range = self.range(&kernel)?;
        let is_described = self.program.pieces.iter().any(|(_, text)| text.contains("info"));
        let (mut bytes, mut slots, mut accesses) = (Vec::new(), Vec::new(), Vec::new());
        for argument in self.arguments {
            let word = match argument {
                Argument::Int(value) => value.to_ne_bytes(),
                Argument::Float(value) => value.to_ne_bytes(),
                Argument::Tensor { view, written } => {
                    if is_described {
                        accesses.push(Access::new(describe(view)?.array(), Mode::Read));
                    }
                    let (buffer, data) = (view.array().buffer, accesses.len() as u32);
                    let mode = if *written { Mode::Update } else { Mode::Read };
                    accesses
                        .push(Access::new(Array::new(buffer, &Layout::run(0, buffer.len())), mode));
                    slots.extend([data - u32::from(is_described), data].map(Slot::Buffer));
                    continue;
                }
            };
            slots.push(Slot::Bytes(bytes.len() as u32, bytes.len() as u32 + 4));
            bytes.extend(word);
        }
        // Sent at once, so that a driver's refusal is this call's error.
        device.record(
            Recorded { kernel, range, work: None, bytes, slots, activation: None, following: None }
                .into_step(accesses),
            u64::MAX,
        )
    }
}
