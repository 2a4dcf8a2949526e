//! Image files and resampling.

use super::Group;

pub const GROUPS: &[Group] = &[];
