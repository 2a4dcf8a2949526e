//! Factorisations and solvers.

use super::Group;

pub const GROUPS: &[Group] = &[];
