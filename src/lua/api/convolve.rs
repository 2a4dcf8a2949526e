//! Convolution and cross-correlation of tensors.

use super::Group;

pub const GROUPS: &[Group] = &[];
