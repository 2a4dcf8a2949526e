//! Masks, and the places of non-zero elements.

use super::Group;

pub const GROUPS: &[Group] = &[];
