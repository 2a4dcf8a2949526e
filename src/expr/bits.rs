//! Bitwise operations, which exist for integer tensors alone.

use super::{Op, Table};

static TABLE: Table = Table { name: "bits", ops: &[] };

macro_rules! bitwise {
    ($($op:ident $name:literal $operator:tt;)+) => {$(
        pub static $op: Op = Op {
            name: $name,
            table: &TABLE,
            row: 0,
            arity: 2,
            source: "",
            float: None,
            double: None,
            integer: elementwise!(@optional (a, b) a $operator b),
        };
    )+};
}

bitwise! {
    AND "bitand" &;
    OR "bitor" |;
    XOR "bitxor" ^;
}
