//! Writes the macros that turn `kernels/elementwise.cl` into one kernel. Returns only text.

use super::fusion::Group;
use crate::expr::{Input, MAX_ARITY, Table};

const OPERANDS: [char; MAX_ARITY] = ['a', 'b', 'c', 'd', 'e'];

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

/// The words before the numbers.
fn view_words(outer: usize, views: usize) -> usize {
    outer + views * (outer + 2)
}

fn defines(outer: usize, views: usize, words: usize, body: &[String]) -> String {
    let buffers: Vec<String> =
        (0..views).map(|view| format!("global float *buffer{view}")).collect();
    let pointers: String = (0..views).map(|view| format!(" ROW({view})")).collect();
    format!(
        "#define OUTER {outer}\n#define WORDS {words}\n#define BUFFERS {}\n#define POINTERS{pointers}\n\
         #define BODY \\\n  {}\n",
        buffers.join(", "),
        body.join(" \\\n  "),
    )
}

/// A kernel for exactly this group's steps and wiring. Sizes and numbers stay parameters.
pub fn fused<B>(group: &Group<B>, outer: usize, strides: &[Stride]) -> String {
    let views = || group.views.iter().zip(strides).enumerate();
    let mut body: Vec<String> = views()
        .map(|(i, (view, stride))| match view.loaded {
            true => format!("real v{i} = LOAD({i}, {});", stride.text(i)),
            false => format!("real v{i};"),
        })
        .collect();

    let mut words = view_words(outer, group.views.len());
    for step in &group.steps {
        let operands: Vec<String> = std::iter::zip(OPERANDS, &step.inputs)
            .map(|(name, input)| match input {
                Input::Tensor(view) => format!("{name} = v{view}"),
                Input::Number(_) => {
                    words += 1;
                    format!("{name} = NUMBER({})", words - 1)
                }
            })
            .collect();
        body.push(format!(
            "{{ const real {}; v{} = {}; }}",
            operands.join(", "),
            step.out,
            step.op.source
        ));
    }

    let stored = views().filter(|(_, (view, _))| view.stored);
    body.extend(stored.map(|(i, (_, stride))| format!("STORE(v{i}, {i}, {});", stride.text(i))));
    defines(outer, group.views.len(), words, &body)
}

/// A kernel that runs any one row of a table, on any strides. View 0 is the output, and the others
/// are the operands. After them come the operands' numbers, a bit for each operand that is a
/// tensor, and the row.
pub fn unfused(table: &Table, outer: usize) -> String {
    let numbers = view_words(outer, 1 + MAX_ARITY);
    let (tensors, row) = (numbers + MAX_ARITY, numbers + MAX_ARITY + 1);
    let operand = |i: usize| {
        let (name, view, number) = (OPERANDS[i], i + 1, numbers + i);
        let is_tensor = format!("p.words[{tensors}] & {}", 1 << i);
        format!(
            "const real {name} = {is_tensor} ? LOAD({view}, STRIDE({view})) : NUMBER({number});"
        )
    };
    let mut body: Vec<String> = (0..MAX_ARITY).map(operand).collect();
    body.push(format!("real result = ZERO; switch (p.words[{row}]) {{"));
    body.extend(
        table.ops.iter().map(|op| format!("case {}: result = {}; break;", op.row, op.source)),
    );
    body.push("} STORE(result, 0, STRIDE(0));".into());
    defines(outer, 1 + MAX_ARITY, row + 1, &body)
}
