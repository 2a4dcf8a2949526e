//! Packed copies of right-hand factors that are used again and again, as a recurrent network uses
//! its weights at each time step. For a product with few rows, packing is a third of the work.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::cl::Buffer;
use crate::device::settings::Fusion;
use crate::device::{Array, Device, State};
use crate::error::Result;
use crate::layout::Layout;
use crate::ops::chain::product::{Blocks, pack};

/// A smaller factor is packed in less time than it takes to find its copy.
const MIN_ELEMENTS: usize = 1 << 12;
const MAX_FACTORS: usize = 32;
/// Of all copies together.
const MAX_ELEMENTS: usize = 1 << 24;
/// Uses of an unchanged factor that repay the launch which packs it.
const MIN_USES: usize = 3;

struct Factor {
    buffer: Weak<Buffer>,
    layout: Layout,
    version: u64,
    /// Of this version, and of the one before.
    uses: [usize; 2],
    packed: Option<Arc<Buffer>>,
}

#[derive(Default)]
struct Panels {
    /// The most recently used is last.
    factors: Vec<Factor>,
}

impl State for Mutex<Panels> {
    fn release_memory(&self) {
        self.lock().factors.clear();
    }
}

impl Panels {
    /// Counts one more use of a factor, and makes it the last.
    fn note_use(&mut self, Array { buffer, layout }: Array) -> &mut Factor {
        let same = |factor: &Factor| {
            std::ptr::eq(factor.buffer.as_ptr(), &**buffer) && factor.layout == *layout
        };
        let (known, version) = (self.factors.iter().position(same), buffer.version());
        let mut factor = known.map(|at| self.factors.remove(at)).unwrap_or_else(|| Factor {
            buffer: Arc::downgrade(buffer),
            layout: layout.clone(),
            version,
            uses: [0; 2],
            packed: None,
        });
        if factor.version != version {
            (factor.version, factor.uses, factor.packed) = (version, [0, factor.uses[0]], None);
        }
        factor.uses[0] += 1;
        factor.packed.take_if(|packed| packed.is_lost() || buffer.is_lost());

        if known.is_none() {
            self.factors.retain(|factor| factor.buffer.strong_count() > 0);
        }
        if self.factors.len() == MAX_FACTORS {
            self.factors.remove(0);
        }
        self.factors.push(factor);
        self.factors.last_mut().expect("just added")
    }

    fn elements(&self) -> usize {
        self.factors.iter().filter_map(|factor| Some(factor.packed.as_ref()?.len())).sum()
    }
}

/// A second factor in panels, if it has earned a copy.
pub fn find(device: &Device, factor: Array) -> Result<Option<Arc<Buffer>>> {
    let &[_, depth, columns] = factor.layout.sizes() else { unreachable!("a batch of matrices") };
    if depth == 1 || depth * columns < MIN_ELEMENTS || device.fusion == Fusion::Off {
        return Ok(None);
    }
    let width = Blocks::of(device, factor.buffer.dtype()).nr;
    let (state, len) = (device.state::<Mutex<Panels>>(), depth * columns.next_multiple_of(width));
    let panels = &mut *state.lock();
    let known = panels.note_use(factor);
    if known.packed.is_some() || known.uses.iter().all(|&uses| uses < MIN_USES) {
        return Ok(known.packed.clone());
    }
    // When memory is short, the product can do without.
    let packed = (panels.elements() + len <= MAX_ELEMENTS)
        .then(|| device.allocate_if_free(factor.buffer.dtype(), len, len));
    let Some(Ok(packed)) = packed else { return Ok(None) };

    pack(device, Array::new(&packed, &Layout::run(0, len)), factor)?;
    panels.factors.last_mut().expect("just used").packed = Some(Arc::clone(&packed));
    Ok(Some(packed))
}
