//! OpenCL tensors for Torch7 and LuaJIT. Each module uses only those listed before it.

mod dtype;
mod error;
mod interrupt;
mod system;
mod usage;

mod layout;
mod simd;

mod expr;

mod host;

mod linalg;

mod cl;

mod device;

mod view;

mod ops;

mod tensor;

mod formats;
mod imaging;
mod shared;

mod lua;
