//! Products whose second factor has a packed copy. They are small enough for a launch to cost as
//! much as the arithmetic, so the tape may pair them.

use super::launch::{Sizes, Strides, cpu_tile};
use super::{Matmul, panels};
use crate::cl::{Queue, Range};
use crate::device::kernel::{In, Out, Scalar, Tasks, kernel, record};
use crate::device::tape::{Access, Mode, Packed, Step, Work};
use crate::device::tiles::{CpuGemm, Tiles};
use crate::device::{Array, Device};
use crate::error::Result;
use crate::layout::Layout;

record! {
    PackedProduct {
        m: usize,
        n: usize,
        k: usize,
        tile_m: usize,
        tile_n: usize,
        tiles_n: usize,
        tiles: usize,
        out: Strides,
        addend: Strides,
        a_row: usize,
        alpha: Scalar,
        beta: Scalar,
    }
}

kernel! {
    /// A lone product fills both places.
    GemmPacked<'a>: "gemm_packed" in ["matmul/registers.cl", "matmul/block.cl", "matmul/packed.cl"];
    defines { tiles: Tiles, in_place: bool }
    arguments {
        out: &'a [Out<'a>],
        addend: &'a [In<'a>],
        a: &'a [In<'a>],
        panels: &'a [In<'a>],
        count: usize,
        products: [PackedProduct; 2],
    }
}

/// None unless the second factor has earned a packed copy.
pub fn step(
    &Matmul { out, addend, factors: [a, b], scale }: &Matmul,
    device: &Device,
    blocks: CpuGemm,
) -> Result<Option<Step>> {
    if a.layout.strides()[2] != 1 {
        return Ok(None);
    }
    let width = blocks.nv * device.tuning(out.dtype()).width;
    let Some(panels) = panels::find(device, b.array(), a.sizes()[1], width)? else {
        return Ok(None);
    };
    let addend = if scale.beta == 0.0 { a } else { addend };
    let layouts = [out, addend, a].map(|view| view.layout.clone());
    let accesses = [
        Access::new(out.array(), Mode::Write),
        Access::new(addend.array(), Mode::Read),
        Access::new(a.array(), Mode::Read),
        Access::new(Array::new(&panels, &Layout::run(0, panels.len())), Mode::Read),
    ];
    let product = Packed { layouts, alpha: scale.alpha, beta: scale.beta, blocks };
    Ok(Some(Step::new(Work::Packed(vec![product]), lower, accesses)))
}

fn lower(device: &Device, step: &Step, queue: &mut Queue) -> Result<()> {
    let (Work::Packed(products), accesses) = (&step.work, step.accesses()) else {
        unreachable!("packed products")
    };
    let (dtype, count, start) = (accesses[0].buffer.dtype(), products.len(), Layout::default());
    let arrays = |operand: usize| {
        [0, count - 1].map(|i| {
            let layout = products[i].layouts.get(operand).unwrap_or(&start);
            Array::new(&accesses[4 * i + operand].buffer, layout)
        })
    };
    let describe = |Packed { layouts: [out, addend, a], alpha, beta, blocks }: &Packed| {
        let sizes @ Sizes { m, n, k, .. } =
            Sizes { batches: 1, m: out.sizes()[1], n: out.sizes()[2], k: a.sizes()[2] };
        let tile @ [tile_m, tile_n] = cpu_tile(device.tuning(dtype), *blocks, sizes);
        PackedProduct {
            m,
            n,
            k,
            tile_m,
            tile_n,
            tiles_n: n.div_ceil(tile_n),
            tiles: sizes.tiles(tile),
            out: Strides::of(out),
            addend: Strides::of(addend),
            a_row: a.strides()[1],
            alpha: Scalar(*alpha),
            beta: Scalar(*beta),
        }
    };
    let spec = GemmPacked {
        tiles: Tiles::Cpu(products[0].blocks),
        in_place: true,
        out: &arrays(0).map(|array| Out(array, Mode::Write)),
        addend: &arrays(1).map(In),
        a: &arrays(2).map(In),
        panels: &arrays(3).map(In),
        count,
        products: [0, count - 1].map(|i| describe(&products[i])),
    };
    let range =
        Range { groups: count * spec.products[0].tiles.max(spec.products[1].tiles), group_size: 1 };
    let work = spec.products[..count].iter().map(|product| product.m * product.n * product.k).sum();
    device.prepare(dtype, Tasks::Tiles { range, work }, &spec)?.send(queue, None)
}
