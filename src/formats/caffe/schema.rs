//! The fields of Caffe's messages that a network is built from, by their numbers and names.

use Type::{Blob, Float, Integer, Message, Text};

#[derive(Clone, Copy)]
pub enum Type {
    /// Also an enumeration or a boolean.
    Integer,
    Float,
    Text,
    Message(Schema),
    Blob,
}

pub type Schema = &'static [(u64, &'static str, Type)];

pub const NET: Schema = &[(2, "layers", Message(V1_LAYER)), (100, "layer", Message(LAYER))];

const LAYER: Schema = &[
    (1, "name", Text),
    (2, "type", Text),
    (3, "bottom", Text),
    (4, "top", Text),
    (7, "blobs", Blob),
    (106, "convolution_param", CONVOLUTION),
    (108, "dropout_param", DROPOUT),
    (117, "inner_product_param", INNER_PRODUCT),
    (118, "lrn_param", LRN),
    (121, "pooling_param", POOLING),
    (123, "relu_param", RELU),
    (125, "softmax_param", SOFTMAX),
    (135, "flatten_param", Message(&[(1, "axis", Integer), (2, "end_axis", Integer)])),
];

const V1_LAYER: Schema = &[
    (1, "v0", Message(&[])),
    (2, "bottom", Text),
    (3, "top", Text),
    (4, "name", Text),
    (5, "type", Integer),
    (6, "blobs", Blob),
    (10, "convolution_param", CONVOLUTION),
    (12, "dropout_param", DROPOUT),
    (17, "inner_product_param", INNER_PRODUCT),
    (18, "lrn_param", LRN),
    (19, "pooling_param", POOLING),
    (30, "relu_param", RELU),
    (39, "softmax_param", SOFTMAX),
];

pub const BLOB: Schema = &[
    (1, "num", Integer),
    (2, "channels", Integer),
    (3, "height", Integer),
    (4, "width", Integer),
    (7, "shape", Message(&[(1, "dim", Integer)])),
];

/// The fields of a blob that hold its elements.
pub const FLOATS: u64 = 5;
pub const DOUBLES: u64 = 8;

const CONVOLUTION: Type = Message(&[
    (1, "num_output", Integer),
    (2, "bias_term", Integer),
    (3, "pad", Integer),
    (4, "kernel_size", Integer),
    (5, "group", Integer),
    (6, "stride", Integer),
    (9, "pad_h", Integer),
    (10, "pad_w", Integer),
    (11, "kernel_h", Integer),
    (12, "kernel_w", Integer),
    (13, "stride_h", Integer),
    (14, "stride_w", Integer),
    (16, "axis", Integer),
    (18, "dilation", Integer),
]);

const POOLING: Type = Message(&[
    (1, "pool", Integer),
    (2, "kernel_size", Integer),
    (3, "stride", Integer),
    (4, "pad", Integer),
    (5, "kernel_h", Integer),
    (6, "kernel_w", Integer),
    (7, "stride_h", Integer),
    (8, "stride_w", Integer),
    (9, "pad_h", Integer),
    (10, "pad_w", Integer),
    (12, "global_pooling", Integer),
    (13, "round_mode", Integer),
]);

const INNER_PRODUCT: Type = Message(&[
    (1, "num_output", Integer),
    (2, "bias_term", Integer),
    (5, "axis", Integer),
    (6, "transpose", Integer),
]);

const LRN: Type = Message(&[
    (1, "local_size", Integer),
    (2, "alpha", Float),
    (3, "beta", Float),
    (4, "norm_region", Integer),
    (5, "k", Float),
]);

const DROPOUT: Type = Message(&[(1, "dropout_ratio", Float)]);
const RELU: Type = Message(&[(1, "negative_slope", Float)]);
const SOFTMAX: Type = Message(&[(2, "axis", Integer)]);
