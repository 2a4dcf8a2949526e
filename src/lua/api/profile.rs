//! Profiling and tracing.

use super::Group;

pub const GROUPS: &[Group] = &[];
