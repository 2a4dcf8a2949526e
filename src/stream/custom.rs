//! Builds and launches OpenCL code from the user.
//!
//! Each piece of that code follows a `#line 1 "NAME"`, so the compiler counts the user's own lines.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::kernels::MAX_AXES;
use super::{Array, Source, Stream, Words};
use crate::cl::{Arg, Buffer, Kernel};
use crate::dtype::DType;
use crate::error::{Error, Result, ensure};
use crate::layout::{Axes, Axis, Layout, merge_axes};

static MAP: Source = Source { entry: "user_map", text: include_str!("../../kernels/user_map.cl") };

/// A program that writes changing numbers into its code must not fill memory with kernels.
const MAX_KEPT: usize = 512;
/// The length of the arrays in `TensorInfoCl`.
const INFO_DIMS: usize = 25;
/// The elements of simple work that one element of the user's is taken to cost.
const MAP_COST: usize = 8;

/// By the number of operands of a map, or 0 for a whole kernel, and then by text.
#[derive(Default)]
pub struct Built([RefCell<FxHashMap<String, Rc<Kernel>>>; 4]);

impl Built {
    fn get(
        &self,
        kind: usize,
        text: &str,
        build: impl FnOnce() -> Result<Kernel>,
    ) -> Result<Rc<Kernel>> {
        let mut kernels = self.0[kind].borrow_mut();
        if let Some(kernel) = kernels.get(text) {
            return Ok(Rc::clone(kernel));
        }
        if kernels.len() >= MAX_KEPT {
            kernels.clear();
        }
        let kernel = Rc::new(build()?);
        kernels.insert(text.into(), Rc::clone(&kernel));
        Ok(kernel)
    }
}

/// Rewrites a compiler's message about one of the `(name, text)` pieces as `name:line: cause`. Some
/// compilers ignore `#line`, and count the lines of `source`.
fn locate_message(log: &str, source: &str, pieces: &[(&str, &str)]) -> Option<String> {
    let (position, cause) = log.trim_start_matches("error: ").split_once(": ")?;
    let line: usize = position.split([':', ' ']).find_map(|field| field.parse().ok())?;
    let named = |name: &str| position.contains(&format!("user_{name}:"));
    let counted_by_piece = pieces.iter().any(|(name, _)| named(name));
    pieces.iter().rev().find_map(|(name, text)| {
        let directive = format!("#line 1 \"user_{name}\"");
        let lines_before = match counted_by_piece {
            true => named(name).then_some(0)?,
            false => 1 + source.lines().position(|line| line == directive)?,
        };
        // An unclosed bracket is noticed only in the text that we put after the user's.
        let last = text.trim_end().lines().count().max(1);
        let line = line.checked_sub(lines_before).filter(|&line| line > 0)?.min(last);
        Some(format!("{name}:{line}: {}", cause.trim_start_matches("error: ")))
    })
}

fn at_users_line(error: &Error, source: &str, pieces: &[(&str, &str)]) -> Option<Error> {
    let Error::Build { kernel, device, log } = error.clone() else { return None };
    Some(Error::Build { kernel, device, log: locate_message(&log, source, pieces)? })
}

/// The function that `kernels/user_map.cl` calls. Each operand has two names.
fn step_function(operands: usize, code: &str) -> String {
    let inputs = [("y", "in1"), ("z", "in2")][..operands - 1].iter().map(|(name, pointer)| {
        format!("const float {name} = {name}_; const float *const {pointer} = &{name};")
    });
    format!(
        "INLINE float user_step(float x, float y_, float z_) {{ float *const out = &x; {}\n\
         #define return return x\n#line 1 \"user_code\"\n{code}\n;return;\n#undef return\n}}",
        inputs.collect::<String>()
    )
}

/// The start of the code, on one line.
fn map_label(code: &str) -> String {
    code.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(60).collect()
}

fn map_axes(layouts: [&Layout; 3]) -> Axes<3> {
    merge_axes((0..layouts[0].rank()).rev().map(|dim| Axis::of(layouts, dim)))
}

impl Stream {
    /// Whether `map_user_code` can walk these layouts, which have equal sizes.
    pub fn can_map(layouts: [&Layout; 3]) -> bool {
        map_axes(layouts).len() <= MAX_AXES
    }

    pub fn map_kernel(&self, operands: usize, code: &str) -> Result<Rc<Kernel>> {
        self.user_kernels.get(operands, code, || {
            let (label, step) = (map_label(code), step_function(operands, code));
            self.build(&label, &MAP, &step).map_err(|error| {
                // Built alone, the function starts at a known line.
                let alone = || {
                    let source = format!("#define INLINE\n{step}");
                    let error = self.compiler.build(&label, MAP.entry, &source).err()?;
                    at_users_line(&error, &source, &[("code", code)])
                };
                at_users_line(&error, "", &[("code", code)]).or_else(alone).unwrap_or(error)
            })
        })
    }

    /// Updates the first array with a `map_kernel`.
    pub fn map_user_code(&self, kernel: &Kernel, arrays: [Array; 3]) -> Result<()> {
        let (layouts, [x, y, z]) = (arrays.map(|array| array.layout), arrays);
        let count = x.layout.count();
        let (range, share) = self.tuning.item_tasks(kernel, count, MAP_COST);
        let mut words = Words::default();
        words.sizes(layouts.map(Layout::offset)).sizes([count, share]).shape(&map_axes(layouts))?;
        let args = [words.arg(), Arg::Out(x.buffer), Arg::In(y.buffer), Arg::In(z.buffer)];
        self.launch(kernel, range, &args)
    }

    /// The function `entry` of a whole program, which holds the user's `(name, text)` pieces.
    pub fn whole_kernel(
        &self,
        entry: &str,
        source: &str,
        pieces: &[(&str, &str)],
    ) -> Result<Rc<Kernel>> {
        self.user_kernels.get(0, source, || {
            self.compiler
                .build(entry, entry, source)
                .map_err(|error| at_users_line(&error, source, pieces).unwrap_or(error))
        })
    }

    /// A `TensorInfoCl`: sizes, strides, offset and the number of dimensions.
    pub fn describe(&self, layout: &Layout) -> Result<Rc<Buffer>> {
        let rank = layout.rank();
        ensure!(rank <= INFO_DIMS, "a kernel takes at most {INFO_DIMS} dimensions, got {rank}");
        let mut fields = [0; 2 * INFO_DIMS + 2];
        fields[..rank].copy_from_slice(layout.sizes());
        fields[INFO_DIMS..][..rank].copy_from_slice(layout.strides());
        fields[2 * INFO_DIMS..].copy_from_slice(&[layout.offset(), rank]);
        let buffer = self.allocate(DType::Int, fields.len())?;
        let words = fields.map(|field| f32::from_bits(field as u32));
        self.queue.write(&buffer, 0, Rc::new(words.into()))?;
        Ok(buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_of_several_compilers_are_located() {
        let source = "\n#line 1 \"user_funcs\"\n\n#line 1 \"user_src\"\na\nb\nc\n}";
        let locate = |log| locate_message(log, source, &[("funcs", ""), ("src", "a\nb\nc\n")]);
        for log in [
            "error: user_src:2:7: no 'w'",
            "user_src:2:7: error: no 'w'",
            "input.cl:6:7: error: no 'w'",
            "error: user_src:2:7 <Spelling=other:9:1>: no 'w'",
        ] {
            assert_eq!(locate(log).unwrap(), "src:2: no 'w'");
        }
        assert_eq!(locate("user_src:9:1: error: expected '}'").unwrap(), "src:3: expected '}'");
        assert_eq!(locate("out of resources"), None);
    }
}
