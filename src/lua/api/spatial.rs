//! Primitives for convolution, pooling and normalisation layers.

use super::Group;

pub const GROUPS: &[Group] = &[];
