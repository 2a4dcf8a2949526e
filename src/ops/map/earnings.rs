//! Which groups get a kernel of their own: those that have wasted the time that one takes to compile.

use std::hash::{BuildHasher, Hash};

use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::device::kernel::Effort;
use crate::device::tape::Group;
use crate::device::{Device, State};

/// Elements from which a lone operation, or an interpreted group, gains by a kernel of its own.
const LARGE: usize = 1 << 18;
/// Waste is counted in operations on one element. A launch takes as long as this many.
const LAUNCH: u64 = 1 << 16;
/// What repays a compile where the group is otherwise interpreted, which is nearly as quick.
const INTERPRETED_PRICE: u64 = 1 << 32;
/// The same, where each operation is otherwise a launch.
const UNFUSED_PRICE: u64 = 512 * LAUNCH;
/// A network has few groups, so the first ones need only recur.
const FREE_COMPILES: usize = 6;
/// A program whose groups never recur must not fill memory with their hashes.
const MAX_ACCOUNTS: usize = 1 << 16;

#[derive(Default)]
struct Account {
    runs: u64,
    waste: u64,
}

/// By the hashes of the kernels. A collision only costs a compile.
#[derive(Default)]
struct Accounts {
    by_hash: FxHashMap<u64, Account>,
    compiles: usize,
}

impl State for Mutex<Accounts> {}

/// Whether a kernel could ever gain.
pub fn can_earn(group: &Group, is_interpreted: bool) -> bool {
    group.grid.count() >= LARGE || (group.instructions.len() > 1 && !is_interpreted)
}

/// Counts a run of a group without its own kernel.
pub fn note_run(device: &Device, kernel: impl Hash, group: &Group, is_interpreted: bool) -> Effort {
    let state = device.state::<Mutex<Accounts>>();
    let Accounts { by_hash, compiles } = &mut *state.lock();
    if by_hash.len() >= MAX_ACCOUNTS {
        by_hash.clear();
    }
    let account = by_hash.entry(FxBuildHasher.hash_one(kernel)).or_default();
    let (steps, count) = (group.instructions.len() as u64, group.grid.count() as u64);
    account.runs += 1;
    account.waste += steps * count + (steps - 1) * LAUNCH;
    let is_earned = match is_interpreted {
        true => account.waste >= INTERPRETED_PRICE,
        false => account.waste >= UNFUSED_PRICE || (account.runs == 2 && *compiles < FREE_COMPILES),
    };
    match account.runs {
        2.. if is_earned => {
            (account.waste, *compiles) = (0, *compiles + 1);
            Effort::Compile
        }
        2 => Effort::Load,
        _ => Effort::None,
    }
}
