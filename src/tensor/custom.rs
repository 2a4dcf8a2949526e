//! OpenCL code from the user.
