//! OpenCL code from the user. `lua/cltorch/kernel.lua` makes `torch.ClKernel` of the native rows.

use super::{Call, Group, METHOD, NATIVE, arithmetic};
use crate::error::{Result, bail, ensure};
use crate::lua::object::Object;
use crate::lua::stack::Value;
use crate::ops::Primitive;
use crate::ops::user::{Argument, Program, UserKernel, UserMap};

/// For `self inputs... code`.
fn map(call: &Call) -> Result<()> {
    let code = call.len() - 1;
    let inputs = (1..code).map(|position| call.view(position)).collect::<Result<Vec<_>>>()?;
    UserMap { code: &source_text(call, code)?, x: &call.view(0)?, inputs: &inputs }.run()
}

fn source_text(call: &Call, position: usize) -> Result<String> {
    let text = call.text(position);
    ensure!(!text.contains('\0'), "OpenCL code cannot hold a zero byte");
    Ok(text)
}

/// For `name program funcs src`.
fn with_program(call: &Call, body: impl FnOnce(Program) -> Result<()>) -> Result<()> {
    let pieces = [("funcs", &*call.text(2)), ("src", &*call.text(3))];
    body(Program { entry: &call.text(0), source: &source_text(call, 1)?, pieces: &pieces })
}

/// `kind` is `i`nt or `f`loat, or a tensor that is `r`ead, `w`ritten or `b`oth.
fn argument(kind: u8, value: &Value) -> Result<Argument> {
    Ok(match (kind, value) {
        (b'i', &Value::Number(number)) => Argument::Int(number as i32),
        (b'f', &Value::Number(number)) => Argument::Float(number as f32),
        (b'r' | b'w' | b'b', Value::Object(Object::Tensor(tensor))) => {
            Argument::Tensor { view: tensor.contents()?, written: kind != b'r' }
        }
        _ => bail!("an argument is not of the declared type"),
    })
}

/// For `name program funcs src groups groupSize kinds arguments...`.
fn run(call: &Call) -> Result<()> {
    let arguments = std::iter::zip(call.bytes(6), call.rest(7))
        .map(|(kind, value)| argument(kind, value))
        .collect::<Result<Vec<_>>>()?;
    let is_tensor = |argument: &Argument| matches!(argument, Argument::Tensor { .. });
    ensure!(arguments.iter().any(is_tensor), "the kernel has no tensor to write");
    let option = |position| call.has(position).then(|| call.size(position)).transpose();
    let (groups, group_size) = (option(4)?, option(5)?);
    with_program(call, |program| {
        UserKernel { program, arguments: &arguments, groups, group_size }.run()
    })
}

pub(super) const GROUPS: &[Group] = &[
    arithmetic(
        METHOD,
        rows! {
            "apply_on_gpu", "self text", |c| map(c);
            "map_on_gpu|apply2_on_gpu", "self T text", |c| map(c);
            "map2_on_gpu|apply3_on_gpu", "self T T text", |c| map(c);
        },
    ),
    arithmetic(
        NATIVE,
        rows! {
            "ClKernel", "text text text text",
                |c| with_program(c, |program| program.build(&*c.context.devices.current_device()?).map(drop));
            "ClKernel.run", "text text text text n? n? text ...", |c| run(c);
        },
    ),
];
