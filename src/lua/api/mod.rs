//! Everything that Lua can call, as rows of a name, a signature and a body. Rows of one name are
//! overloads, tried in order. `signature.rs` explains the words.

/// Declares rows: `"name|alias", "signature", |call| body;`. A body returns a `Result` of anything
/// that converts to a `Reply`; `()` stands for the signature's result parameters.
macro_rules! rows {
    ($($names:literal, $signature:literal, |$call:pat_param| $body:expr;)+) => {
        &[$($crate::lua::api::Row {
            names: $names,
            signature: $signature,
            body: $crate::lua::api::Body::Own(|$call| {
                let outcome: $crate::error::Result<_> = $body;
                outcome.map($crate::lua::reply::Reply::from)
            }),
        }),+]
    };
}

mod assemble;
mod blas;
mod caffe;
mod construct;
mod convert;
mod convolve;
mod custom;
mod devices;
mod diagnosis;
mod elementwise;
mod file;
mod hdf5;
mod image;
mod index;
mod interchange;
mod lapack;
mod masked;
mod nn;
mod onnx;
mod order;
mod os;
mod profile;
mod random;
mod reduce;
mod sampling;
mod shape;
mod spatial;
mod storage;
mod subscript;
mod system;
mod tds;
mod threads;

use super::call::Call;
use super::reply::Reply;
use super::signature::Style;
use crate::error::Result;
use crate::expr::{Op, Reduction};

#[derive(Clone, Copy)]
pub struct Row {
    pub names: &'static str,
    pub signature: &'static str,
    pub body: Body,
}

#[derive(Clone, Copy)]
pub enum Body {
    Own(fn(&Call) -> Result<Reply>),
    /// These two come from the tables in `expr`.
    Map(&'static Op),
    Reduce(&'static Reduction),
}

impl Body {
    #[inline]
    pub fn run(self, call: &Call) -> Result<Reply> {
        match self {
            Self::Own(body) => body(call),
            Self::Map(op) => elementwise::run(call, op),
            Self::Reduce(reduction) => reduce::run(call, reduction),
        }
    }
}

/// Rows that go to the same tables of the native module.
struct Group {
    targets: &'static [(&'static str, Style)],
    /// Whether the rows do arithmetic, which a HalfTensor refuses.
    computes: bool,
    rows: &'static [Row],
}

/// The module's own fields.
pub const ROOT: &str = "";
/// The module's tables of functions.
pub const TARGETS: [&str; 12] = [
    "tensor", "storage", "torch", "cltorch", "nn", "image", "file", "os", "threads", "tds", "hdf5",
    "caffe",
];

const BOTH: &[(&str, Style)] = &[("tensor", Style::Method), ("torch", Style::Function)];
const METHOD: &[(&str, Style)] = &[("tensor", Style::Method)];
const TORCH: &[(&str, Style)] = &[("torch", Style::Function)];
const STORAGE: &[(&str, Style)] = &[("storage", Style::Method)];
const CLTORCH: &[(&str, Style)] = &[("cltorch", Style::Function)];
const NN: &[(&str, Style)] = &[("nn", Style::Function)];
const NATIVE: &[(&str, Style)] = &[(ROOT, Style::Function)];

const fn arithmetic(targets: &'static [(&str, Style)], rows: &'static [Row]) -> Group {
    Group { targets, computes: true, rows }
}

const fn structure(targets: &'static [(&str, Style)], rows: &'static [Row]) -> Group {
    Group { targets, computes: false, rows }
}

/// The rows of one table of the module, each with its style and whether it does arithmetic.
pub fn rows_of(target: &str) -> impl Iterator<Item = (Row, Style, bool)> {
    let style_in = move |targets: &[(&str, Style)]| {
        targets.iter().find(|(name, _)| *name == target).map(|&(_, style)| style)
    };
    let written = groups().filter_map(move |group| {
        let style = style_in(group.targets)?;
        Some(group.rows.iter().map(move |&row| (row, style, group.computes)))
    });
    let tabled = style_in(BOTH).map(|style| {
        elementwise::tabled_rows().chain(reduce::tabled_rows()).map(move |row| (row, style, true))
    });
    written.flatten().chain(tabled.into_iter().flatten())
}

fn groups() -> impl Iterator<Item = &'static Group> {
    const TOPICS: &[&[Group]] = &[
        CORE,
        order::GROUPS,
        masked::GROUPS,
        sampling::GROUPS,
        convolve::GROUPS,
        lapack::GROUPS,
        custom::GROUPS,
        profile::GROUPS,
        spatial::GROUPS,
        image::GROUPS,
        interchange::GROUPS,
        onnx::GROUPS,
        file::GROUPS,
        os::GROUPS,
        threads::GROUPS,
        tds::GROUPS,
        hdf5::GROUPS,
        caffe::GROUPS,
    ];
    TOPICS.iter().copied().flatten()
}

const CORE: &[Group] = &[
    arithmetic(BOTH, elementwise::ROWS),
    arithmetic(BOTH, reduce::ROWS),
    arithmetic(METHOD, reduce::POINT_ROWS),
    arithmetic(BOTH, blas::ROWS),
    arithmetic(BOTH, assemble::ROWS),
    arithmetic(BOTH, index::ROWS),
    arithmetic(BOTH, random::ROWS),
    structure(TORCH, random::STATE_ROWS),
    structure(BOTH, shape::ROWS),
    structure(METHOD, shape::METHOD_ROWS),
    structure(METHOD, construct::METHOD_ROWS),
    structure(NATIVE, construct::NATIVE_ROWS),
    structure(METHOD, convert::ROWS),
    structure(NATIVE, subscript::ROWS),
    structure(STORAGE, storage::ROWS),
    structure(NATIVE, storage::NATIVE_ROWS),
    structure(CLTORCH, devices::ROWS),
    structure(NATIVE, diagnosis::ROWS),
    arithmetic(NN, nn::ROWS),
    structure(NATIVE, elementwise::NATIVE_ROWS),
    structure(NATIVE, system::ROWS),
];
