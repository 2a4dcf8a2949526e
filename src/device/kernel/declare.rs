//! Turns a spec into OpenCL source.

use super::{Define, Encoder, Field, MAX_AXES, Spec, Visitor, macros};
use crate::device::Tuning;
use crate::dtype::DType;

const COMMON: &str = concat!(
    include_str!("../../../kernels/pieces.cl"),
    include_str!("../../../kernels/common.cl"),
    include_str!("../../../kernels/division.cl"),
);

#[derive(Default)]
pub struct Declarations {
    defines: String,
    types: Vec<String>,
    /// Of the `Parameters` struct.
    pub(super) members: Vec<String>,
    /// Those after that struct.
    pub(super) arguments: Vec<String>,
    /// The names of those that point to global memory.
    pointers: Vec<String>,
    /// The pointers that `APPLY_OFFSETS` moves.
    pub(super) offset_pointers: Vec<String>,
}

impl Declarations {
    pub fn add_type(&mut self, name: &str, members: &[String]) {
        let definition = format!("typedef struct {{ {}; }} {name};\n", members.join("; "));
        if !self.types.contains(&definition) {
            self.types.push(definition);
        }
    }

    pub(super) fn add_pointer(&mut self, pointee: &str, name: &str) {
        self.arguments.push(format!("global {pointee} *{name}"));
        self.pointers.push(name.into());
    }

    pub(super) fn add_macro(&mut self, name: &str, value: &str) {
        self.defines += &format!("#define {name} {value}\n");
    }
}

impl Visitor<'_> for Declarations {
    fn define(&mut self, name: &str, value: &impl Define) {
        self.defines += &value.text(&name.to_ascii_uppercase());
    }

    fn field(&mut self, name: &str, value: &impl Field) {
        value.declare(name, self);
    }
}

/// What `common.cl` needs to know of the kernel's type and family.
fn prelude(dtype: DType, tuning: &Tuning) -> String {
    let is_integer = dtype.is_integer() || dtype == DType::Half;
    let signed =
        DType::ALL.into_iter().rfind(|twin| twin.is_integer() && twin.bytes() == dtype.bytes());
    let extension =
        dtype.extension().map(|name| format!("#pragma OPENCL EXTENSION {name} : enable\n"));
    let numbers = [
        ("SCALAR_BITS", 8 * dtype.bytes()),
        ("IS_INTEGER", is_integer.into()),
        ("WIDTH", tuning.width),
        ("MAX_TEAM", tuning.max_team),
        ("MAX_AXES", MAX_AXES),
        ("OWN_TYPE", dtype as usize),
        ("HALF_TYPE", DType::Half as usize),
    ];
    // A kernel that names a type needs the device to have it.
    let list = |integers: bool| {
        let listed = DType::ALL.into_iter().filter(|&other| {
            other.is_integer() == integers
                && other != DType::Half
                && (other == dtype || other.extension().is_none())
        });
        listed
            .map(|other| format!(" X({}, {})", other as usize, other.opencl()))
            .collect::<String>()
    };
    let lists = [("EACH_INTEGER_TYPE(X)", list(true)), ("EACH_FLOATING_TYPE(X)", list(false))];
    let types = [("SCALAR", dtype.opencl()), ("INTEGER", signed.expect("of each size").opencl())];
    extension.unwrap_or_default() + &macros(types) + &macros(numbers) + &macros(lists)
}

pub fn source_of<S: Spec>(spec: &S, dtype: DType, tuning: &Tuning) -> String {
    let members = vec!["uint tasks".into(), "uint share".into()];
    let mut text = Declarations { members, ..Declarations::default() };
    spec.visit(&mut text);
    let mut members = std::mem::take(&mut text.members);
    // Mesa 22 would leave it out of the argument's size.
    if Encoder::new(dtype).encode(spec) {
        members.push("uint padding".into());
    }
    text.add_type("Parameters", &members);
    let moves: String =
        text.offset_pointers.iter().map(|name| format!(", {name} += p.{name}_offset")).collect();
    let entry = macros([
        ("ARGUMENTS", format!("const Parameters p, {}", text.arguments.join(", "))),
        ("EACH_POINTER(X)", text.pointers.iter().map(|name| format!(" X({name})")).collect()),
        ("APPLY_OFFSETS", format!("GUARD_LOADS{moves}")),
    ]);
    let (prelude, files) = (prelude(dtype, tuning), S::source().files.concat());
    [&text.defines, &prelude, COMMON, &text.types.concat(), &entry, &files].concat()
}
