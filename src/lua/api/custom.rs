//! OpenCL code from the user. `lua/cltorch/kernel.lua` makes `torch.ClKernel` of the native rows.

use std::rc::Rc;

use super::{Call, Group, METHOD, NATIVE, arithmetic};
use crate::cl::Kernel;
use crate::error::{Result, bail, ensure};
use crate::lua::object::Object;
use crate::lua::stack::Value;
use crate::stream::Stream;
use crate::tensor::custom::{self, Argument, Work};

/// For `self inputs... code`.
fn map(call: &Call) -> Result<()> {
    let code = call.len() - 1;
    let inputs = (1..code).map(|position| call.view(position)).collect::<Result<Vec<_>>>()?;
    custom::map(&source_text(call, code)?, &call.view(0)?, &inputs)
}

fn source_text(call: &Call, position: usize) -> Result<String> {
    let text = call.text(position);
    ensure!(!text.contains('\0'), "OpenCL code cannot hold a zero byte");
    Ok(text)
}

/// For `name program funcs src`.
fn kernel(call: &Call, stream: &Stream) -> Result<Rc<Kernel>> {
    let pieces = [("funcs", &*call.text(2)), ("src", &*call.text(3))];
    stream.whole_kernel(&call.text(0), &source_text(call, 1)?, &pieces)
}

/// `kind` is `i`nt or `f`loat, or a tensor that is `r`ead, `w`ritten or `b`oth.
fn argument(kind: u8, value: &Value) -> Result<Argument> {
    Ok(match (kind, value) {
        (b'i', &Value::Number(number)) => Argument::Int(number as i32),
        (b'f', &Value::Number(number)) => Argument::Float(number as f32),
        (b'r' | b'w' | b'b', Value::Object(Object::Tensor(tensor))) => {
            let view = if tensor.is_point() { tensor.point()? } else { tensor.view()? };
            Argument::Tensor { view, read: kind != b'w', written: kind != b'r' }
        }
        _ => bail!("an argument is not of the declared type"),
    })
}

/// For `name program funcs src groups groupSize kinds arguments...`.
fn run(call: &Call) -> Result<()> {
    let arguments = std::iter::zip(call.bytes(6), call.rest(7))
        .map(|(kind, value)| argument(kind, value))
        .collect::<Result<Vec<_>>>()?;
    let first_tensor = arguments.iter().find_map(|argument| match argument {
        Argument::Tensor { view, .. } => Some(view),
        _ => None,
    });
    let Some(view) = first_tensor else { bail!("the kernel has no tensor to write") };
    let stream = custom::stream_of(view)?;
    let option = |position| call.has(position).then(|| call.size(position)).transpose();
    let work = Work { groups: option(4)?, group_size: option(5)? };
    let described = [2, 3].iter().any(|&piece| call.text(piece).contains("info"));
    custom::run(stream, &*kernel(call, stream)?, &arguments, &work, described)
}

pub const GROUPS: &[Group] = &[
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
                |c| kernel(c, &*c.context.devices.current_stream()?).map(drop);
            "ClKernel.run", "text text text text n? n? text ...", |c| run(c);
        },
    ),
];
