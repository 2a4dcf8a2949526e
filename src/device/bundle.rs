//! Launches a bundle: element-wise groups that run side by side, each in work-groups of its own.

use std::sync::Arc;

use super::kernel::{
    Buffers, Constant, Define, Scalar, Tasks, Types, kernel, macros, record, words_of,
};
use super::tape::{Access, BUNDLED, MAX_BUFFERS, Step};
use super::{Device, Family};
use crate::cl::{Buffer, Queue};
use crate::dtype::DType;
use crate::error::Result;
use crate::expr::Input;

/// The elements for one work-group.
const SHARE: usize = 4096;
const MAX_INPUTS: usize = 4;

record! {
    #[derive(Default)]
    Operand {
        /// A place among the buffers, or `MAX_BUFFERS` for the number.
        buffer: usize,
        offset: usize,
        number: Scalar,
    }
}

record! {
    /// One instruction. Those of a group follow each other, and name the same work-groups.
    #[derive(Default)]
    Entry {
        first_task: usize,
        end_task: usize,
        count: usize,
        /// Whether all of the group's operands are aligned for vectors.
        aligned: bool,
        /// A place in `BUNDLED`.
        row: usize,
        /// Whether it is its group's last.
        last: bool,
        out: Operand,
        inputs: [Operand; MAX_INPUTS],
    }
}

#[derive(Hash)]
struct Rows;

impl Define for Rows {
    fn text(&self, _: &str) -> String {
        let rows = BUNDLED.iter().enumerate().map(|(row, op)| {
            format!(" X({row}, ({}))", op.source(DType::Float).expect("an operation on floats"))
        });
        macros([("EACH_ROW(X)", rows.collect::<String>())])
            + &macros([("SHARE", SHARE), ("MAX_BUFFERS", MAX_BUFFERS)])
    }
}

kernel! {
    Kernel<'a>: "bundle" in ["map/bundle.cl"];
    defines { rows: Rows }
    arguments {
        types: Types<Entry>,
        table: Constant<'a>,
        buffer: Buffers<'a, MAX_BUFFERS>,
        entries: usize,
    }
}

impl Device {
    pub(super) fn runs_bundles(&self) -> bool {
        self.tuning(DType::Float).family == Family::Gpu
            // OpenCL promises this, but not in its embedded profile.
            && self.info.parameter_bytes >= 1024
    }
}

fn locate<'a>(buffers: &mut Vec<&'a Arc<Buffer>>, view: &'a Access) -> Operand {
    let known = buffers.iter().position(|known| Arc::ptr_eq(known, &view.buffer));
    let buffer = known.unwrap_or_else(|| {
        buffers.push(&view.buffer);
        buffers.len() - 1
    });
    Operand { buffer, offset: view.cells.offset, number: Scalar(0.0) }
}

pub(super) fn send(device: &Device, steps: &[Step], queue: &mut Queue) -> Result<()> {
    let number = |number| Operand { buffer: MAX_BUFFERS, offset: 0, number: Scalar(number) };
    let (lane, groups) = (steps[0].lane(), || steps.iter().filter_map(Step::group));
    let (mut buffers, mut words, mut tasks) = (Vec::new(), Vec::new(), 0);
    for (group, views) in groups().zip(steps.iter().map(Step::accesses)) {
        let (count, first_task) = (group.grid.count(), tasks);
        tasks += count.div_ceil(SHARE);
        for (place, instruction) in group.instructions.iter().enumerate() {
            let entry = Entry {
                first_task,
                end_task: tasks,
                count,
                aligned: views.iter().all(|view| view.cells.offset.is_multiple_of(4)),
                row: BUNDLED.iter().position(|&op| op == instruction.op).expect("it was admitted"),
                last: place + 1 == group.instructions.len(),
                out: locate(&mut buffers, &views[instruction.out]),
                inputs: std::array::from_fn(|i| match instruction.inputs.get(i) {
                    Some(&Input::Tensor(view)) => locate(&mut buffers, &views[view]),
                    Some(&Input::Number(value)) => number(value),
                    None => number(0.0),
                }),
            };
            words_of(&entry, lane, &mut words);
        }
    }
    let spec = Kernel {
        rows: Rows,
        types: Types::default(),
        table: Constant(&words),
        buffer: Buffers(&buffers),
        entries: groups().map(|group| group.instructions.len()).sum(),
    };
    let launch = device.prepare(lane, Tasks::Groups { count: tasks, cost: SHARE }, &spec)?;
    launch.send(queue, None)
}
