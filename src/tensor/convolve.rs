//! Convolution and cross-correlation of tensors.
