//! OpenCL code from the user, which runs on ClTensors alone.

mod errors;
mod statements;
mod whole;

use crate::error::{Error, Result};
use crate::view::{Class, View};
pub use statements::UserMap;
pub use whole::{Argument, Program, UserKernel};

fn wrong_type(view: &View) -> Error {
    Error::Type { expected: Class::CL.tensor_name(), found: view.place().class().tensor_name() }
}

fn expect_cl_tensor(view: &View) -> Result<()> {
    if view.place().class() == Class::CL { Ok(()) } else { Err(wrong_type(view)) }
}
