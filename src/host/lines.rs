//! Loops over a fixed number of lanes, for operations that sum along a line and then rewrite it.
//! The lanes are the same at every level of vector instructions, and so are the sums.

use std::hint::{black_box, select_unpredictable};

use super::Disjoint;

pub const LANES: usize = 16;

pub type Lanes<T> = [T; LANES];

/// `array::from_fn`, but sure to be inlined.
#[inline(always)]
pub fn lanes<T: Copy + Default, const N: usize>(lane: impl Fn(usize) -> T) -> [T; N] {
    let mut all = [T::default(); N];
    for (i, value) in all.iter_mut().enumerate() {
        *value = lane(i);
    }
    all
}

/// Brings the lanes at any address into the cache.
#[inline(always)]
fn ask_for<T>(_start: *const T) {
    #[cfg(target_arch = "x86_64")]
    for byte in (0..size_of::<Lanes<T>>()).step_by(64) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 has SSE, and a prefetch never faults.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(_start.cast::<i8>().wrapping_add(byte)) };
    }
}

/// Asks for the lanes that lie some way past `cell`. A loop with much to do for each cache line does
/// not run far enough ahead to keep memory busy.
#[inline(always)]
pub fn foresee<T>(values: *const T, cell: usize) {
    ask_for(values.wrapping_add(cell).wrapping_byte_add(2048));
}

/// Up to `LANES` neighbouring cells.
#[derive(Clone, Copy)]
pub struct Part {
    start: usize,
    len: usize,
}

impl Part {
    /// The lanes past the part's end come from `rest`.
    #[inline(always)]
    pub fn load<T: Copy + Default>(self, values: &[T], rest: Lanes<T>) -> Lanes<T> {
        let values = &values[self.start..];
        if self.len == LANES {
            return *values.first_chunk().expect("a part lies inside its tensor");
        }
        match values.first_chunk() {
            Some(whole) => self.choose(*whole, rest),
            None => self.choose(padded(values), rest),
        }
    }

    /// As `load`, in the first pass over `values`.
    #[inline(always)]
    pub fn fetch<T: Copy + Default>(self, values: &[T], rest: Lanes<T>) -> Lanes<T> {
        foresee(values.as_ptr(), self.start);
        self.load(values, rest)
    }

    /// Asks for the cells that a later pass will write.
    #[inline(always)]
    pub fn prepare<T>(self, out: &Disjoint<T>) {
        ask_for(out.as_ptr().wrapping_add(self.start));
    }

    /// Zeros in the lanes past the part's end.
    #[inline(always)]
    pub fn only<T: Copy + Default>(self, values: Lanes<T>) -> Lanes<T> {
        self.choose(values, [T::default(); LANES])
    }

    #[inline(always)]
    fn choose<T: Copy + Default>(self, own: Lanes<T>, rest: Lanes<T>) -> Lanes<T> {
        lanes(|i| select_unpredictable((i as u32) < self.len as u32, own[i], rest[i]))
    }

    /// # Safety
    /// No other task may be using these cells.
    #[inline(always)]
    pub unsafe fn of<'a, T>(self, values: &Disjoint<'a, T>) -> &'a mut [T] {
        // SAFETY: the caller's promise.
        unsafe { values.part(self.start..self.start + self.len) }
    }

    /// # Safety
    /// As for `of`.
    #[inline(always)]
    pub unsafe fn store<T: Copy>(self, out: &Disjoint<T>, values: Lanes<T>) {
        // SAFETY: the caller's promise.
        unsafe { self.of(out) }.copy_from_slice(&values[..self.len]);
    }
}

#[inline(never)]
pub fn padded<T: Copy + Default>(values: &[T]) -> Lanes<T> {
    lanes(|i| values.get(i).copied().unwrap_or_default())
}

/// `runs` of `len` cells, `pitch` apart. They are one line, or with `across`, as many lines as a run
/// has cells, each in its own lane.
#[derive(Clone, Copy)]
pub struct Line {
    pub start: usize,
    pub runs: usize,
    pub len: usize,
    pub pitch: usize,
    pub across: bool,
}

impl Line {
    /// For `each_part!`.
    #[inline(always)]
    pub fn each(self, mut visit: impl FnMut(Part)) {
        let (whole, rest) = (self.len / LANES, self.len % LANES);
        for run in 0..self.runs {
            let first = self.start + run * self.pitch;
            for i in 0..whole {
                visit(Part { start: first + i * LANES, len: LANES });
            }
            if rest > 0 {
                visit(Part { start: first + whole * LANES, len: rest });
            }
        }
    }

    /// Gives each lane the combination of all that belong to its line.
    #[inline(always)]
    pub fn join<T: Copy + Default>(
        self,
        values: Lanes<T>,
        combine: impl Fn(T, T) -> T,
    ) -> Lanes<T> {
        // Otherwise the compiler cuts the vectors of the loop that made them into these halves.
        let mut values = black_box(values);
        if self.across {
            return values;
        }
        values = lanes(|i| combine(values[i], values[i ^ 8]));
        values = lanes(|i| combine(values[i], values[i ^ 4]));
        values = lanes(|i| combine(values[i], values[i ^ 2]));
        lanes(|i| combine(values[i], values[i ^ 1]))
    }
}

/// Runs a block for each part of a line. It is inlined twice, so whole parts get code of their own.
macro_rules! each_part {
    ($line:expr, $part:ident => $body:block) => {
        $line.each(
            #[inline(always)]
            |$part| $body,
        )
    };
}

pub(crate) use each_part;
