//! Memory for the tasks of the pool: parts of one result, and scratch space.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::ops::Range;

use super::{pool, vector};
use crate::dtype::Element;
use crate::error::Result;

/// A slice that several tasks write, each in its own places.
pub struct Disjoint<'a, T> {
    start: *mut T,
    len: usize,
    _values: PhantomData<&'a mut [T]>,
}

// SAFETY: those who take a part promise that nobody else uses it.
unsafe impl<T: Send> Sync for Disjoint<'_, T> {}

impl<'a, T> Disjoint<'a, T> {
    pub fn new(values: &'a mut [T]) -> Self {
        Self { start: values.as_mut_ptr(), len: values.len(), _values: PhantomData }
    }

    /// # Safety
    /// No other part that is in use may overlap this one.
    #[inline(always)]
    pub unsafe fn part(&self, range: Range<usize>) -> &'a mut [T] {
        assert!(range.start <= range.end && range.end <= self.len, "a part out of range");
        // SAFETY: the range lies inside the slice, and is the caller's alone.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(range.start), range.len()) }
    }

    pub fn as_ptr(&self) -> *mut T {
        self.start
    }
}

/// Shares out `values.chunks_mut(len)`, each with its number, as `pool::run` does tasks.
#[inline]
pub fn for_chunks<T: Send>(
    values: &mut [T],
    len: usize,
    work: usize,
    task: impl Fn(usize, &mut [T]) + Sync,
) {
    let (count, values) = (values.len(), Disjoint::new(values));
    pool::run(count.div_ceil(len), work, |i| {
        // SAFETY: each number comes once, and chunks do not overlap.
        task(i, unsafe { values.part(i * len..count.min((i + 1) * len)) });
    });
}

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([u8; 64]);

/// The most bytes in a scratch block that a thread keeps for its next call.
const KEPT_BYTES: usize = 8 << 20;

/// Lends `len` elements of no particular value, starting on a cache line. Calls may nest.
pub fn with_scratch<T: Element, R>(len: usize, body: impl FnOnce(&mut [T]) -> R) -> Result<R> {
    thread_local!(static SPARE: RefCell<Vec<Vec<Line>>> = const { RefCell::new(Vec::new()) });
    let lines = len.div_ceil(size_of::<Line>() / size_of::<T>());
    // A finalizer can get here while the thread ends.
    let spare = SPARE.try_with(|spare| spare.borrow_mut().pop()).ok().flatten();
    let mut block = match spare.filter(|block| block.len() >= lines) {
        Some(block) => block,
        None => vector(Line([0; 64]), lines)?,
    };
    // SAFETY: the block is large enough, aligned and initialised, and any bits make an element.
    let result = body(unsafe { std::slice::from_raw_parts_mut(block.as_mut_ptr().cast(), len) });
    if size_of_val(&block[..]) <= KEPT_BYTES {
        _ = SPARE.try_with(|spare| spare.borrow_mut().push(block));
    }
    Ok(result)
}
