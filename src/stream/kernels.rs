//! Kernel files, the kernels built from them, and their parameter structs.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Stream;
use crate::cl::{Arg, Kernel};
use crate::error::{Result, ensure};
use crate::layout::Axis;

const COMMON: &str = include_str!("../../kernels/common.cl");

/// The loops in a kernel's `Shape`.
pub const MAX_AXES: usize = 6;

/// Kernel text, which follows `common.cl`. Declare one as a `static`: its address is its key.
pub struct Source {
    /// The kernel function's name.
    pub entry: &'static str,
    pub text: &'static str,
}

#[derive(Default)]
pub struct Built(RefCell<FxHashMap<(*const Source, usize), Rc<Kernel>>>);

impl Stream {
    /// Builds `source` after the lines in `defines`.
    pub(super) fn build(&self, label: &str, source: &Source, defines: &str) -> Result<Kernel> {
        let (width, team, text) = (self.tuning.width, self.tuning.max_team, source.text);
        let family =
            format!("#define WIDTH {width}\n#define MAX_TEAM {team}\n#define MAX_AXES {MAX_AXES}");
        self.compiler.build(label, source.entry, &format!("{family}\n{COMMON}\n{defines}\n{text}"))
    }

    /// One variant of a kernel, built at first use. `defines` gives its macros as `NAME value`.
    pub fn kernel(
        &self,
        source: &'static Source,
        variant: usize,
        defines: impl FnOnce() -> Vec<String>,
    ) -> Result<Rc<Kernel>> {
        let key = (std::ptr::from_ref(source), variant);
        if let Some(kernel) = self.kernels.0.borrow().get(&key) {
            return Ok(Rc::clone(kernel));
        }
        let lines: String = defines().iter().map(|line| format!("#define {line}\n")).collect();
        let kernel = Rc::new(self.build(source.entry, source, &lines)?);
        self.kernels.0.borrow_mut().insert(key, Rc::clone(&kernel));
        Ok(kernel)
    }
}

/// A kernel's parameter struct, written field by field. One argument costs the driver less than
/// many.
#[derive(Default)]
pub struct Words(SmallVec<[u32; 96]>);

impl Words {
    pub fn sizes(&mut self, values: impl IntoIterator<Item = usize>) -> &mut Self {
        self.0.extend(values.into_iter().map(|value| value as u32));
        self
    }

    pub fn floats(&mut self, values: impl IntoIterator<Item = f64>) -> &mut Self {
        self.0.extend(values.into_iter().map(|value| (value as f32).to_bits()));
        self
    }

    pub fn axis(&mut self, axis: &Axis<3>) -> &mut Self {
        self.sizes([axis.size]).sizes(axis.strides)
    }

    pub fn shape(&mut self, axes: &[Axis<3>]) -> Result<&mut Self> {
        ensure!(
            axes.len() <= MAX_AXES,
            "the view has more than {MAX_AXES} separate strides; make it contiguous"
        );
        self.sizes([axes.len()]);
        axes.iter().for_each(|axis| _ = self.axis(axis));
        Ok(self.sizes(std::iter::repeat_n(0, 4 * (MAX_AXES - axes.len()))))
    }

    pub fn arg(&self) -> Arg<'_> {
        Arg::Words(&self.0)
    }
}
