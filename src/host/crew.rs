//! The pool's workers, and the cores that they may use. Linux often wakes a thread on the core of its
//! waker, above all in a virtual machine, and a loop of a millisecond ends before it has moved one
//! of the two. So workers are kept off the caller's core.

use std::thread::{Builder, JoinHandle};

#[derive(Default)]
pub struct Crew {
    workers: Vec<JoinHandle<()>>,
    /// The core that all workers avoid.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    avoided: Option<usize>,
}

impl Crew {
    /// Starts workers until there are `wanted`, or the system refuses. Returns how many may be used.
    /// `serve` gets a worker's number, from 1, and never returns.
    pub fn hire(&mut self, wanted: usize, serve: impl Fn(usize) + Copy + Send + 'static) -> usize {
        for number in self.workers.len() + 1..=wanted {
            let builder = Builder::new().name("cltorch-host".into());
            let Ok(worker) = builder.spawn(move || serve(number)) else { break };
            self.workers.push(worker);
            self.avoided = None;
        }
        self.workers.len().min(wanted)
    }

    pub fn wake(&mut self, count: usize) {
        self.leave_callers_core();
        self.workers[..count].iter().for_each(|worker| worker.thread().unpark());
    }

    #[cfg(target_os = "linux")]
    fn leave_callers_core(&mut self) {
        use std::os::unix::thread::JoinHandleExt;

        let bytes = size_of::<libc::cpu_set_t>();
        // SAFETY: all zeros make an empty set, each call gets the size of its set, the core's number
        // is below the set's capacity, and workers never end.
        unsafe {
            let core = usize::try_from(libc::sched_getcpu()).ok().filter(|&core| core < 8 * bytes);
            let Some(core) = core.filter(|&core| self.avoided.replace(core) != Some(core)) else {
                return;
            };
            let mut others = std::mem::zeroed();
            libc::sched_getaffinity(0, bytes, &mut others);
            libc::CPU_CLR(core, &mut others);
            // The system refuses an empty set, which leaves a worker where it was.
            for worker in &self.workers {
                libc::pthread_setaffinity_np(worker.as_pthread_t() as _, bytes, &others);
            }
        }
    }

    #[cfg(not(target_os = "linux"))]
    fn leave_callers_core(&mut self) {}
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::os::unix::thread::JoinHandleExt;

    use super::*;

    fn cores_of(thread: libc::pthread_t) -> Vec<usize> {
        let bytes = size_of::<libc::cpu_set_t>();
        // SAFETY: all zeros make an empty set, the call gets its size, and the thread is alive.
        unsafe {
            let mut set = std::mem::zeroed();
            assert_eq!(libc::pthread_getaffinity_np(thread, bytes, &mut set), 0);
            (0..8 * bytes).filter(|&core| libc::CPU_ISSET(core, &set)).collect()
        }
    }

    #[test]
    fn workers_get_the_callers_cores_but_the_one_that_it_is_on() {
        let mut crew = Crew::default();
        let hired = crew.hire(2, |_| {
            loop {
                std::thread::park();
            }
        });
        crew.wake(hired);
        // SAFETY: it has no preconditions.
        let mut expected = cores_of(unsafe { libc::pthread_self() });
        if expected.len() > 1 {
            expected.retain(|&core| Some(core) != crew.avoided);
        }
        assert!(hired == 2 && crew.avoided.is_some());
        for worker in &crew.workers {
            assert_eq!(cores_of(worker.as_pthread_t() as _), expected);
        }
    }
}
