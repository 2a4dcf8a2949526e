//! The threads that share the host's loops. One caller at a time offers them numbered tasks, and
//! works on those itself, so it never waits for a thread that has not begun.

use std::any::Any;
use std::cell::Cell;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::Process;
use super::crew::Crew;
use crate::error::Result;

/// The least work that repays a thread. The unit is one element of a vectorised sum of two
/// tensors in cache, about a tenth of a nanosecond.
pub const GRAIN: usize = 1 << 15;

const MAX_THREADS: usize = 256;

/// How long an idle worker stays awake. It outlasts the Lua between two steps of a network.
const VIGIL: Duration = Duration::from_micros(300);

thread_local! {
    /// As in OpenMP, each thread has its own setting.
    static SETTING: Cell<Option<usize>> = const { Cell::new(None) };
    static IS_IN_TASK: Cell<bool> = const { Cell::new(false) };
}

pub fn set_threads(count: usize) {
    SETTING.set(Some(count.clamp(1, MAX_THREADS)));
}

/// The most threads that serve this one's calls, itself included.
pub fn threads() -> usize {
    static DEFAULT: LazyLock<usize> = LazyLock::new(|| {
        let list = std::env::var("OMP_NUM_THREADS").unwrap_or_default();
        let asked = list.split(',').next().and_then(|first| first.trim().parse().ok());
        let cores = || thread::available_parallelism().map_or(1, usize::from);
        asked.filter(|&count| count > 0).unwrap_or_else(cores).min(MAX_THREADS)
    });
    SETTING.get().unwrap_or_else(|| *DEFAULT)
}

/// How many threads `work` deserves. Results must not depend on the answer.
#[inline]
pub fn threads_for(work: usize) -> usize {
    if work < 2 * GRAIN || IS_IN_TASK.get() { 1 } else { threads().min(work / GRAIN) }
}

/// Calls `task` once with each number below `tasks`. `work` is that of them all. Each thread starts
/// on a range of its own, so that successive loops find their data in the same core's cache.
#[inline]
pub fn run(tasks: usize, work: usize, task: impl Fn(usize) + Sync) {
    match threads_for(work).min(tasks) {
        0 | 1 => (0..tasks).for_each(task),
        threads => Pool::current().run(threads, tasks, &task),
    }
}

/// As `run`. Every task runs, and the error is that of the first in order to fail.
pub fn try_run(tasks: usize, work: usize, task: impl Fn(usize) -> Result<()> + Sync) -> Result<()> {
    let failure = Mutex::new((usize::MAX, Ok(())));
    run(tasks, work, |i| {
        if let error @ Err(_) = task(i)
            && let mut failure = failure.lock()
            && i < failure.0
        {
            *failure = (i, error);
        }
    });
    failure.into_inner().1
}

/// How many pieces to cut `work` into: a few for each thread, so that a late one holds nobody up.
#[inline]
fn pieces(work: usize) -> usize {
    match threads_for(work) {
        1 => 1,
        threads => threads * (work / GRAIN / threads).clamp(1, 8),
    }
}

/// Long pieces start on a cache line.
fn piece(count: usize, pieces: usize, i: usize) -> Range<usize> {
    let len = count.div_ceil(pieces);
    let len = if len >= 1024 { len.next_multiple_of(64) } else { len };
    (i * len).min(count)..((i + 1) * len).min(count)
}

/// Covers `0..count` with ranges, none of them empty. Results must not depend on the cuts.
#[inline]
pub fn for_ranges(count: usize, work: usize, task: impl Fn(Range<usize>) + Sync) {
    match pieces(work).min(count) {
        1 => task(0..count),
        pieces => run(pieces, work, |i| {
            Some(piece(count, pieces, i)).filter(|range| !range.is_empty()).map_or((), &task)
        }),
    }
}

/// As `for_ranges` and `try_run`.
#[inline]
pub fn try_ranges(
    count: usize,
    work: usize,
    task: impl Fn(Range<usize>) -> Result<()> + Sync,
) -> Result<()> {
    match pieces(work).min(count) {
        1 => task(0..count),
        pieces => try_run(pieces, work, |i| {
            Some(piece(count, pieces, i)).filter(|range| !range.is_empty()).map_or(Ok(()), &task)
        }),
    }
}

/// The tasks that one thread starts with, in a cache line of their own.
#[repr(align(64))]
struct Share {
    next: AtomicUsize,
    end: usize,
}

struct Job<'a> {
    task: &'a (dyn Fn(usize) + Sync),
    shares: SmallVec<[Share; 4]>,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl Job<'_> {
    /// Works through one share, then through what is left of the others.
    fn work(&self, own: usize) {
        IS_IN_TASK.set(true);
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            for share in self.shares[own..].iter().chain(&self.shares[..own]) {
                while share.next.load(Relaxed) < share.end
                    && let i = share.next.fetch_add(1, Relaxed)
                    && i < share.end
                {
                    (self.task)(i);
                }
            }
        }));
        IS_IN_TASK.set(false);
        if let Err(panic) = outcome {
            *self.panic.lock() = Some(panic);
        }
    }
}

/// The fields of `Gate::state`, from the lowest: workers inside the job, workers that are invited,
/// and the job's number.
const INSIDE: u64 = 0xffff;
const INVITED: u64 = 0xffff << 16;
const NUMBER_SHIFT: u32 = 32;

/// What waiting workers watch.
#[repr(align(64))]
#[derive(Default)]
struct Gate {
    state: AtomicU64,
    job: AtomicPtr<Job<'static>>,
}

struct Pool {
    process: Process,
    gate: Gate,
    /// Held for the length of a job.
    crew: Mutex<Crew>,
    /// Threads inside `run`, with or without the workers.
    callers: AtomicUsize,
}

/// Spins until there is an answer, or for `patience`. Other threads get the core if they want it.
fn spin<T>(patience: Duration, mut poll: impl FnMut() -> Option<T>) -> Option<T> {
    let mut start = None;
    loop {
        for _ in 0..256 {
            if let answer @ Some(_) = poll() {
                return answer;
            }
            std::hint::spin_loop();
        }
        if start.get_or_insert_with(Instant::now).elapsed() > patience {
            return None;
        }
        thread::yield_now();
    }
}

impl Pool {
    /// A forked child has none of its parent's workers, so it starts afresh.
    fn current() -> &'static Self {
        static POOL: AtomicPtr<Pool> = AtomicPtr::new(ptr::null_mut());
        loop {
            let known = POOL.load(Acquire);
            // SAFETY: pools are never freed.
            if let Some(pool) = unsafe { known.as_ref() }.filter(|pool| pool.process.is_current()) {
                return pool;
            }
            let (gate, crew, callers) = Default::default();
            let fresh = Box::new(Self { process: Process::current(), gate, crew, callers });
            _ = POOL.compare_exchange(known, Box::into_raw(fresh), AcqRel, Acquire);
        }
    }

    fn run(&'static self, wanted: usize, tasks: usize, task: &(dyn Fn(usize) + Sync)) {
        // Other callers have a core each.
        let free = threads().saturating_sub(self.callers.fetch_add(1, Relaxed));
        let (mut crew, serve) = (self.crew.try_lock(), |number| self.serve(number));
        let helpers = crew.as_mut().map_or(0, |crew| crew.hire(wanted.min(free).max(1) - 1, serve));
        let bound = |share: usize| share * tasks / (helpers + 1);
        let share = |i| Share { next: bound(i).into(), end: bound(i + 1) };
        let job = Job { task, shares: (0..=helpers).map(share).collect(), panic: None.into() };
        match crew {
            Some(mut crew) if helpers > 0 => self.offer(&job, &mut crew, helpers),
            _ => job.work(0),
        }
        self.callers.fetch_sub(1, Relaxed);
        if let Some(panic) = job.panic.into_inner() {
            resume_unwind(panic);
        }
    }

    fn offer(&self, job: &Job, crew: &mut Crew, helpers: usize) {
        let Gate { state, job: slot } = &self.gate;
        slot.store(ptr::from_ref(job).cast_mut().cast(), Relaxed);
        let number = (state.load(Relaxed) >> NUMBER_SHIFT) + 1;
        state.store(number << NUMBER_SHIFT | (helpers as u64) << 16, SeqCst);
        crew.wake(helpers);
        job.work(0);
        state.fetch_and(!INVITED, AcqRel);
        while spin(VIGIL, || (state.load(Acquire) & INSIDE == 0).then_some(())).is_none() {
            thread::sleep(Duration::from_micros(20));
        }
    }

    /// Workers never end: the module stays mapped, and they hold nothing that an exit needs.
    fn serve(&self, number: usize) {
        let Gate { state, job } = &self.gate;
        let mut last = u64::MAX;
        loop {
            let enter = |now: u64| {
                let is_invited = (now & INVITED) >> 16 >= number as u64;
                (is_invited && now >> NUMBER_SHIFT != last).then_some(now + 1)
            };
            let Some(entered) = spin(VIGIL, || state.fetch_update(AcqRel, Acquire, enter).ok())
            else {
                thread::park();
                continue;
            };
            last = entered >> NUMBER_SHIFT;
            // SAFETY: `offer` keeps the job alive until it has shut the gate and nobody is inside.
            unsafe { &*job.load(Relaxed) }.work(number);
            state.fetch_sub(1, Release);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn runs_each_task_once() {
        set_threads(5);
        for tasks in 0..200 {
            let counts: Vec<AtomicUsize> = (0..tasks).map(|_| 0.into()).collect();
            let count = |i: usize| _ = counts[i].fetch_add(1, Relaxed);
            run(tasks, usize::MAX, |i| run(2, usize::MAX, |_| count(i)));
            assert!(counts.iter().all(|count| count.load(Relaxed) == 2));
        }
    }

    #[test]
    fn serves_several_callers() {
        thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(runs_each_task_once)));
    }

    #[test]
    fn a_panic_reaches_the_caller_and_spares_the_pool() {
        set_threads(3);
        assert!(catch_unwind(|| run(9, usize::MAX, |i| assert_ne!(i, 7))).is_err());
        runs_each_task_once();
    }
}
