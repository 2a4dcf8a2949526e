//! OpenCL tensors for Torch7 and LuaJIT. Each module uses only those listed before it.

mod dtype;
mod error;
mod system;
mod usage;

mod layout;

mod expr;
mod linalg;

mod backend;

mod host;

mod cl;

mod stream;

mod tensor;

mod formats;
mod imaging;
mod nn;

mod lua;
