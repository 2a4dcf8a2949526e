//! OpenCL code from the user.

use super::Group;

pub const GROUPS: &[Group] = &[];
