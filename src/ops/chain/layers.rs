//! The structs of the stages that end a classifier.

use crate::device::kernel::record;

record! {
    #[derive(Default)]
    SoftmaxStage { rows: usize, length: usize, logarithm: bool, gradient: bool }
}

record! {
    /// Of a negative log-likelihood.
    #[derive(Default)]
    Batch {
        rows: usize,
        classes: usize,
        /// Of the input, or of its gradient.
        row_stride: usize,
        class_stride: usize,
        target_type: usize,
        target_stride: usize,
        has_weights: bool,
        weights_stride: usize,
        averaged: bool,
        ignored: isize,
    }
}

record! {
    #[derive(Default)]
    LikelihoodStage { batch: Batch, is_gradient: bool, fault_code: usize }
}
