//! Factorisations and solvers.
