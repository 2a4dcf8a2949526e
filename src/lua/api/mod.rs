//! Everything that Lua can call, as rows of a name, a signature and a body. Rows of one name are
//! overloads, tried in order. `signature.rs` explains the words.

/// Declares rows: `"name|alias", "signature", |call| body;`. A body returns a `Result` of anything
/// that converts to a `Reply`; `()` stands for the signature's result parameters.
macro_rules! rows {
    ($($names:literal, $signature:literal, |$call:pat_param| $body:expr;)+) => {
        &[$($crate::lua::api::Row {
            names: $names,
            signature: $signature,
            body: |$call| {
                let outcome: $crate::error::Result<_> = $body;
                outcome.map($crate::lua::reply::Reply::from)
            },
        }),+]
    };
}

mod assemble;
mod blas;
mod construct;
mod convert;
mod convolve;
mod custom;
mod devices;
mod diagnosis;
mod elementwise;
mod file;
mod image;
mod index;
mod interchange;
mod lapack;
mod masked;
mod nn;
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

use super::call::Call;
use super::reply::Reply;
use super::signature::Style;
use crate::error::Result;

pub struct Row {
    pub names: &'static str,
    pub signature: &'static str,
    pub body: fn(&Call) -> Result<Reply>,
}

/// Rows that go to the same tables of the native module.
pub struct Group {
    pub targets: &'static [(&'static str, Style)],
    /// Whether the rows do arithmetic, which a HalfTensor refuses.
    pub computes: bool,
    pub rows: &'static [Row],
}

/// The module's own fields.
pub const ROOT: &str = "";
/// The module's tables of functions.
pub const TARGETS: [&str; 8] =
    ["tensor", "storage", "torch", "cltorch", "nn", "image", "file", "os"];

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

pub fn groups() -> impl Iterator<Item = &'static Group> {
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
        file::GROUPS,
        os::GROUPS,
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
    structure(NATIVE, system::ROWS),
];
