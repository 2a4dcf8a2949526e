//! Packed copies of right-hand factors that are used again and again, as a recurrent network uses
//! its weights at each time step. For a product with few rows, packing is a third of the work.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use super::backlog::Sum;
use super::launch::Sizes;
use crate::cl::{Arg, Buffer};
use crate::dtype::DType;
use crate::error::Result;
use crate::layout::Layout;
use crate::stream::settings::Fusion;
use crate::stream::{Source, Stream, Words};

static SOURCE: Source =
    Source { entry: "pack_factor", text: include_str!("../../../kernels/gemm_pack.cl") };

/// With more rows, packing is a small part of a product.
const MAX_ROWS: usize = 256;
/// A smaller factor is packed in less time than it takes to find its copy.
const MIN_ELEMENTS: usize = 1 << 12;
const MAX_FACTORS: usize = 32;
/// Of all copies together.
const MAX_ELEMENTS: usize = 1 << 24;
/// Uses of an unchanged factor that repay the launch which packs it.
const MIN_USES: usize = 3;
/// Elements that a script must have packed in vain before it pays for two more compiles.
const MIN_WASTE: usize = 1 << 26;

struct Factor {
    buffer: Weak<Buffer>,
    layout: Layout,
    version: u64,
    /// Of this version, and of the one before.
    uses: [usize; 2],
    packed: Option<Rc<Buffer>>,
}

/// The most recently used factor is last.
#[derive(Default)]
pub struct Panels {
    factors: RefCell<Vec<Factor>>,
    waste: Cell<usize>,
}

impl Panels {
    pub fn clear(&self) {
        self.factors.take();
    }

    /// Takes a factor's entry out of the list, and counts one more use of it.
    fn check_out(&self, buffer: &Rc<Buffer>, layout: Layout) -> Factor {
        let factors = &mut *self.factors.borrow_mut();
        let same = |factor: &Factor| {
            std::ptr::eq(factor.buffer.as_ptr(), &**buffer) && factor.layout == layout
        };
        let (known, version) = (factors.iter().position(same), buffer.version());
        let mut factor = known.map(|at| factors.remove(at)).unwrap_or_else(|| Factor {
            buffer: Rc::downgrade(buffer),
            layout,
            version,
            uses: [0; 2],
            packed: None,
        });
        if factor.version != version {
            (factor.version, factor.uses, factor.packed) = (version, [0, factor.uses[0]], None);
        }
        factor.uses[0] += 1;
        factor.packed.take_if(|packed| packed.is_lost());
        factor
    }

    fn check_in(&self, factor: Factor) {
        let factors = &mut *self.factors.borrow_mut();
        factors.retain(|factor| factor.buffer.strong_count() > 0);
        if factors.len() == MAX_FACTORS {
            factors.remove(0);
        }
        factors.push(factor);
    }

    fn elements(&self) -> usize {
        let factors = self.factors.borrow();
        factors.iter().filter_map(|factor| Some(factor.packed.as_ref()?.len())).sum()
    }

    /// The second factor of a lone product in panels of `width` columns, if it has earned a copy.
    pub fn find(
        &self,
        stream: &Stream,
        sum: &Sum<Buffer>,
        width: usize,
    ) -> Result<Option<Rc<Buffer>>> {
        let Sizes { batches, m, n, k } = Sizes::of(sum);
        let (len, mode) = (k * n.next_multiple_of(width), stream.fusion());
        if batches > 1 || m > MAX_ROWS || k * n < MIN_ELEMENTS || mode == Fusion::Off {
            return Ok(None);
        }
        let (buffer, offset) = (&sum.terms[0].factors[1], sum.terms[0].offsets[1]);
        // Deferred writes must count towards the version.
        stream.flush_for(buffer, false)?;
        buffer.expect_intact()?;
        let mut factor = self.check_out(buffer, sum.layouts[2].clone().at_offset(offset));
        if factor.packed.is_none() && factor.uses.iter().any(|&uses| uses >= MIN_USES) {
            self.waste.set(self.waste.get().saturating_add(len));
            let earned = mode == Fusion::Always || self.waste.get() >= MIN_WASTE;
            if earned && self.elements() + len <= MAX_ELEMENTS {
                factor.packed = pack(stream, buffer, &factor.layout, width)?;
            }
        }
        let packed = factor.packed.clone();
        self.check_in(factor);
        Ok(packed)
    }
}

/// None when memory is short: the product can do without.
fn pack(
    stream: &Stream,
    buffer: &Buffer,
    layout: &Layout,
    width: usize,
) -> Result<Option<Rc<Buffer>>> {
    let (depth, columns) = (layout.sizes()[1], layout.sizes()[2]);
    let panels = columns.div_ceil(width);
    let Ok(packed) = stream.pool.allocate(DType::Float, panels * depth * width) else {
        return Ok(None);
    };
    let kernel = stream.kernel(&SOURCE, width, || vec![format!("NR {width}")])?;
    let (range, share) = stream.tuning.item_tasks(&kernel, panels, depth * width);
    let mut words = Words::default();
    words.sizes([panels, share, depth, columns, layout.offset()]);
    words.sizes(layout.strides()[1..].iter().copied());
    stream.launch(&kernel, range, &[words.arg(), Arg::Out(&packed), Arg::In(buffer)])?;
    Ok(Some(Rc::new(packed)))
}
