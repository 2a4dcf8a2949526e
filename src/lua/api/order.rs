//! Sorting and selection.

use super::Group;

pub const GROUPS: &[Group] = &[];
