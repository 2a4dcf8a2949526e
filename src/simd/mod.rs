//! Compiles a loop once for each set of vector instructions, and picks one at run time.

pub mod math;
pub mod partial;
pub mod pick;
mod run;

use std::sync::LazyLock;

pub use math::Real;
pub use run::{Run, WIDTH, as_cells, map_chunks};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// What every processor of the architecture has: SSE2, or NEON with its fused multiply-add.
    Baseline,
    /// With FMA.
    Avx2,
    /// The subsets F, BW, DQ and VL.
    Avx512,
}

fn offered() -> Level {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::is_x86_feature_detected as has;
        if has!("avx2") && has!("fma") {
            let wide = has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl");
            return if wide { Level::Avx512 } else { Level::Avx2 };
        }
    }
    Level::Baseline
}

/// The best that the processor offers and `CLTORCH_SIMD` allows.
#[inline]
pub fn level() -> Level {
    static LEVEL: LazyLock<Level> = LazyLock::new(|| {
        offered().min(match std::env::var("CLTORCH_SIMD").as_deref() {
            Ok("baseline") => Level::Baseline,
            Ok("avx2") => Level::Avx2,
            _ => Level::Avx512,
        })
    });
    *LEVEL
}

/// Runs `body` with the instructions of `level()`, which it gets as a constant. Only code that is
/// inlined into it gains them, so it and what it calls should be `#[inline(always)]`.
#[inline(always)]
pub fn dispatch<R>(body: impl FnOnce(Level) -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        #[inline]
        #[target_feature(enable = "avx2,fma")]
        fn avx2<R>(body: impl FnOnce(Level) -> R) -> R {
            body(Level::Avx2)
        }
        #[inline]
        #[target_feature(enable = "avx2,fma,avx512f,avx512bw,avx512dq,avx512vl")]
        fn avx512<R>(body: impl FnOnce(Level) -> R) -> R {
            body(Level::Avx512)
        }
        match level() {
            // SAFETY: the processor offers this level.
            Level::Avx512 => return unsafe { avx512(body) },
            // SAFETY: as above.
            Level::Avx2 => return unsafe { avx2(body) },
            Level::Baseline => {}
        }
    }
    body(Level::Baseline)
}

/// Asks for the start of `values` to be brought into the cache. The processor follows on from there.
#[inline(always)]
pub fn prefetch<T>(values: &[T]) {
    for _byte in (0..size_of_val(values).min(1024)).step_by(64) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 has SSE, and the address lies inside the slice.
        unsafe {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            _mm_prefetch::<_MM_HINT_T0>(values.as_ptr().cast::<i8>().add(_byte));
        }
    }
}

/// Evaluates an expression under `dispatch`.
macro_rules! vectorised {
    ($body:expr) => {
        $crate::simd::dispatch(
            #[inline(always)]
            |_| $body,
        )
    };
}

pub(crate) use vectorised;
