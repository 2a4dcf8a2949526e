//! Safetensors and NumPy files.

use super::Group;

pub const GROUPS: &[Group] = &[];
