//! The user's statements, run on each element.

use super::errors::at_users_line;
use super::{expect_cl_tensor, wrong_type};
use crate::device::Device;
use crate::device::kernel::{Define, In, MAX_AXES, Out, Shape, Tasks, count_fits_kernels, kernel};
use crate::dtype::DType;
use crate::error::{Error, Result, ensure};
use crate::layout::{Axes, Axis, Relation, merge_axes};
use crate::ops::Primitive;
use crate::view::View;

kernel! {
    /// Operands that the call lacks repeat the first.
    Kernel<'a>: "user_map" in ["user/map.cl"];
    defines { step: UserStep<'a> }
    arguments { xs: Out<'a>, ys: In<'a>, zs: In<'a>, shape: Shape<'a> }
}

/// The elements of simple work that one element of the user's is taken to cost.
const COST: usize = 8;

/// The function that `kernels/user/map.cl` calls. It comes first, so it sees none of our names.
#[derive(Clone, Copy, Hash)]
struct UserStep<'a> {
    inputs: usize,
    code: &'a str,
}

impl Define for UserStep<'_> {
    /// Each operand has two names.
    fn text(&self, _: &str) -> String {
        let inputs = [("y", "in1"), ("z", "in2")][..self.inputs].iter().map(|(name, pointer)| {
            format!("const float {name} = {name}_; const float *const {pointer} = &{name};")
        });
        format!(
            "static inline __attribute__((always_inline)) float user_step(float x, float y_, float z_) \
             {{ float *const out = &x; {}\n\
             #define return return x\n#line 1 \"user_code\"\n{}\n;return;\n#undef return\n}}\n",
            inputs.collect::<String>(),
            self.code
        )
    }
}

/// Runs `code` on each element of `x`, with those of up to two inputs of equal count. They may be
/// empty.
pub struct UserMap<'a> {
    pub code: &'a str,
    pub x: &'a View,
    pub inputs: &'a [View],
}

impl UserMap<'_> {
    /// The start of the code, on one line.
    fn label(&self) -> String {
        self.code.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(60).collect()
    }

    /// With no elements, this only builds the kernel.
    fn launch(&self, device: &Device, [x, y, z]: [&View; 3]) -> Result<()> {
        let (step, axes) =
            (UserStep { inputs: self.inputs.len(), code: self.code }, axes([x, y, z]));
        let spec = Kernel { step, xs: x.update(), ys: y.read(), zs: z.read(), shape: Shape(&axes) };
        let tasks = Tasks::Items { count: x.count().max(1), cost: COST };
        let located = |error: Error| {
            at_users_line(&error, &step.text(""), &[("code", self.code)]).unwrap_or(error)
        };
        let launch =
            device.prepare_as(|| self.label(), DType::Float, tasks, &spec).map_err(located)?;
        if x.is_empty() { Ok(()) } else { launch.record(device) }
    }
}

fn axes(operands: [&View; 3]) -> Axes<3> {
    let layouts = operands.map(|view| &view.layout);
    merge_axes((0..layouts[0].rank()).rev().map(|dim| Axis::of(layouts, dim)))
}

impl<'a> Primitive<'a> for UserMap<'a> {
    type Output = ();

    fn operands(&self) -> impl Iterator<Item = &'a View> {
        [self.x].into_iter().chain(self.inputs)
    }

    fn check(&self) -> Result<()> {
        let x = self.x;
        expect_cl_tensor(x)?;
        self.inputs.iter().try_for_each(|input| x.layout.expect_count_of(&input.layout))?;
        ensure!(
            !x.layout.repeats_cells(),
            "several elements of the tensor are one cell, as after expand; clone it first"
        );
        count_fits_kernels(x.count())
    }

    fn on_host(self) -> Result<()> {
        Err(wrong_type(self.x))
    }

    fn on_device(self, device: &Device) -> Result<()> {
        let x = self.x;
        let operand = |i: usize| match self.inputs.get(i) {
            Some(input) if input.relation(x) == Relation::Overlapping => {
                input.duplicate()?.reshaped(x.sizes())
            }
            input => input.unwrap_or(x).reshaped(x.sizes()),
        };
        let (y, z) = (operand(0)?, operand(1)?);
        if axes([x, &y, &z]).len() <= MAX_AXES {
            return self.launch(device, [x, &y, &z]);
        }
        let copy = x.contiguous()?;
        self.launch(device, [&copy, &y.contiguous()?, &z.contiguous()?])?;
        x.copy_from(&copy)
    }
}
