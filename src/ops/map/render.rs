//! Writes the body of `kernels/map/map.cl`. Returns only text.

use std::hash::{Hash, Hasher};

use crate::device::kernel::{Define, macros};
use crate::device::tape::{Access, Group};
use crate::dtype::DType;
use crate::expr::{Input, MAX_ARITY, Table};

const OPERANDS: [char; MAX_ARITY] = ['a', 'b', 'c', 'd', 'e'];

/// In place of a view's type, tells an unfused kernel that the operand is a number.
pub const NUMBER_TYPE: usize = DType::ALL.len();

/// How a view moves along a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stride {
    Zero,
    One,
    Other,
}

impl Stride {
    pub fn of(stride: usize) -> Self {
        match stride {
            0 => Self::Zero,
            1 => Self::One,
            _ => Self::Other,
        }
    }

    fn text(self, view: usize) -> String {
        match self {
            Self::Zero => "0".into(),
            Self::One => "1".into(),
            Self::Other => format!("STRIDE({view})"),
        }
    }
}

pub enum Body<'a> {
    /// Exactly this group's operations, wiring, types and stride classes. Sizes and numbers stay
    /// arguments. `in_fours` is explained in the kernel.
    Fused { group: &'a Group, views: &'a [Access], strides: &'a [Stride], in_fours: bool },
    /// Any one row of a table, on any strides and types. View 0 is the output, and the others are
    /// the operands.
    Unfused { table: &'static Table, lane: DType },
}

impl Hash for Body<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match *self {
            Self::Unfused { table, lane } => (0u8, table, lane as u8).hash(state),
            Self::Fused { group, views, strides, in_fours } => {
                [
                    1 + u8::from(in_fours),
                    group.lane as u8,
                    views.len() as u8,
                    group.instructions.len() as u8,
                ]
                .hash(state);
                for (view, &stride) in views.iter().zip(strides) {
                    state.write(&[view.buffer.dtype() as u8, view.mode as u8, stride as u8]);
                }
                for instruction in &group.instructions {
                    let mut wiring = [instruction.out as u8; 1 + MAX_ARITY];
                    for (wire, input) in wiring[1..].iter_mut().zip(&instruction.inputs) {
                        *wire = input.tensor().map_or(u8::MAX, |&view| view as u8);
                    }
                    instruction.op.hash(state);
                    state.write(&wiring);
                }
            }
        }
    }
}

impl Body<'_> {
    pub fn label(&self) -> String {
        match self {
            Self::Unfused { table, .. } => table.name.into(),
            Self::Fused { group, .. } => group.label(),
        }
    }
}

impl Define for &Body<'_> {
    fn text(&self, name: &str) -> String {
        let (lines, flags) = match **self {
            Body::Fused { group, views, strides, in_fours } => (
                fused(group, views, strides),
                if in_fours { fours(views, strides) } else { String::new() },
            ),
            Body::Unfused { table, lane } => (unfused(table, lane), macros([("TYPES_VARY", 1)])),
        };
        format!("{flags}#define {name} \\\n  {}\n", lines.join(" \\\n  "))
    }
}

fn fours(views: &[Access], strides: &[Stride]) -> String {
    let bits = |has: &dyn Fn(usize) -> bool| -> u32 {
        (0..views.len()).map(|view| u32::from(has(view)) << view).sum()
    };
    macros([
        ("IN_FOURS", 1),
        ("MOVING", bits(&|view| strides[view] == Stride::One)),
        ("IS_READ", bits(&|view| views[view].mode.reads())),
        ("IS_WRITTEN", bits(&|view| views[view].mode.writes())),
    ])
}

/// A view of the group's own type lives in a variable. Any other goes through memory at each use,
/// which rounds it just as separate launches would.
fn fused(group: &Group, views: &[Access], strides: &[Stride]) -> Vec<String> {
    let is_variable = |&view: &usize| views[view].buffer.dtype() == group.lane;
    let cells = |view: usize| {
        format!("{view}, {}, {}", views[view].buffer.dtype() as usize, strides[view].text(view))
    };
    let variables = || (0..views.len()).filter(is_variable);
    let mut lines: Vec<String> = variables()
        .map(|view| match views[view].mode.reads() {
            true => format!("vector v{view} = LOAD({});", cells(view)),
            false => format!("vector v{view};"),
        })
        .collect();

    let mut numbers = 0..;
    for instruction in &group.instructions {
        let operands: Vec<String> = std::iter::zip(OPERANDS, &instruction.inputs)
            .map(|(name, input)| match *input {
                Input::Tensor(view) if is_variable(&view) => format!("{name} = v{view}"),
                Input::Tensor(view) => format!("{name} = LOAD({})", cells(view)),
                Input::Number(_) => format!("{name} = NUMBER({})", numbers.next().unwrap_or(0)),
            })
            .collect();
        let (out, value) =
            (instruction.out, instruction.op.source(group.lane).expect("it is defined"));
        let assignment = match is_variable(&out) {
            true => format!("v{out} = {value}"),
            false => format!("STORE({value}, {})", cells(out)),
        };
        lines.push(format!("{{ const vector {}; {assignment}; }}", operands.join(", ")));
    }

    let stored = variables().filter(|&view| views[view].mode.writes());
    lines.extend(stored.map(|view| format!("STORE(v{view}, {});", cells(view))));
    lines
}

fn unfused(table: &Table, lane: DType) -> Vec<String> {
    let cells = |view: usize| format!("{view}, p.choices[{}], STRIDE({view})", view + 1);
    let operand = |(i, name): (usize, &char)| {
        let is_number = format!("p.choices[{}] == {NUMBER_TYPE}", i + 2);
        format!("const vector {name} = {is_number} ? NUMBER({i}) : LOAD({});", cells(i + 1))
    };
    let mut lines: Vec<String> = OPERANDS.iter().enumerate().map(operand).collect();
    lines.push("vector result = ZERO; switch (p.choices[0]) {".into());
    let rows = table.ops.iter().filter_map(|op| Some((op.row, op.source(lane)?)));
    lines.extend(rows.map(|(row, value)| format!("case {row}: result = {value}; break;")));
    lines.push(format!("}} STORE(result, {});", cells(0)));
    lines
}
