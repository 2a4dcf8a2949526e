//! Vector registers, for the loops whose use of them cannot be left to the compiler.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;

#[cfg(target_arch = "x86_64")]
use crate::simd::Level;
use crate::simd::Real;

/// The most lanes in a vector.
pub const MAX_LANES: usize = 16;

/// # Safety
/// The methods need the processor to have the type's instructions, which `Float::dispatch` sees to.
/// Pointers must be valid for the lanes that are moved, and need no alignment.
pub trait Vector: Copy {
    type Element: Float;
    const LANES: usize;
    /// Registers that a loop can spare for its sums.
    const SUMS: usize;

    /// Makes `body` a function of its own, with the type's instructions.
    unsafe fn compiled(body: impl FnOnce());
    unsafe fn splat(value: Self::Element) -> Self;
    unsafe fn load(from: *const Self::Element) -> Self;
    unsafe fn store(self, to: *mut Self::Element);
    /// The first `len` lanes, and zeros.
    unsafe fn load_part(from: *const Self::Element, len: usize) -> Self;
    unsafe fn store_part(self, to: *mut Self::Element, len: usize);
    unsafe fn add(self, other: Self) -> Self;
    unsafe fn mul(self, other: Self) -> Self;
    unsafe fn mul_add(self, factor: Self, addend: Self) -> Self;
    /// The lanes of both, in turns.
    unsafe fn zip(self, other: Self) -> [Self; 2];

    #[inline(always)]
    unsafe fn zero() -> Self {
        // SAFETY: the caller's.
        unsafe { Self::splat(Self::Element::ZERO) }
    }

    /// As `load_part`, for a length that is mostly `LANES`.
    #[inline(always)]
    unsafe fn load_first(from: *const Self::Element, len: usize) -> Self {
        // SAFETY: the caller's.
        unsafe { if len >= Self::LANES { Self::load(from) } else { Self::load_part(from, len) } }
    }

    /// Stores up to `len` lanes of `self + beta * to`. A `beta` of zero leaves `to` unread. It
    /// rounds as plain numbers do, so that it does not matter which cells come this way.
    #[inline(always)]
    unsafe fn blend(mut self, to: *mut Self::Element, len: usize, beta: Self::Element) {
        // SAFETY: the caller's.
        unsafe {
            if beta != Self::Element::ZERO {
                self = self.add(Self::load_first(to, len).mul(Self::splat(beta)));
            }
            if len >= Self::LANES { self.store(to) } else { self.store_part(to, len) }
        }
    }

    #[inline(always)]
    unsafe fn sum(mut self) -> Self::Element {
        let mut lanes = [Self::Element::ZERO; MAX_LANES];
        // SAFETY: the caller's.
        unsafe {
            for _ in 0..Self::LANES.ilog2() {
                let [low, high] = self.zip(self);
                self = low.add(high);
            }
            self.store(lanes.as_mut_ptr());
        }
        lanes[0]
    }
}

/// Work that is written once for all kinds of vector.
pub trait Job<T> {
    type Output;

    /// # Safety
    /// The processor has the instructions of `V`.
    unsafe fn run<V: Vector<Element = T>>(self) -> Self::Output;
}

pub trait Float: Real + Send + Sync {
    /// Runs the job with the widest vectors.
    fn dispatch<J: Job<Self>>(job: J) -> J::Output;
}

macro_rules! floats {
    ($($float:ty: $lanes:literal, $avx2:ty, $avx512:ty;)+) => {$(
        impl Float for $float {
            #[inline(always)]
            fn dispatch<J: Job<Self>>(job: J) -> J::Output {
                // SAFETY: the processor offers this level.
                unsafe {
                    match crate::simd::level() {
                        #[cfg(target_arch = "x86_64")]
                        Level::Avx512 => job.run::<$avx512>(),
                        #[cfg(target_arch = "x86_64")]
                        Level::Avx2 => job.run::<$avx2>(),
                        _ => job.run::<Portable<Self, $lanes>>(),
                    }
                }
            }
        }

        impl Fused for $float {
            #[inline(always)]
            fn fused(self, factor: Self, addend: Self) -> Self {
                match cfg!(target_arch = "aarch64") {
                    true => self.mul_add(factor, addend),
                    false => self * factor + addend,
                }
            }
        }
    )+};
}

floats! {
    f32: 4, __m256, __m512;
    f64: 2, __m256d, __m512d;
}

trait Fused {
    /// In one instruction where every processor of the architecture has it.
    fn fused(self, factor: Self, addend: Self) -> Self;
}

/// Sixteen bytes, which the compiler keeps in a register of NEON or SSE2.
#[derive(Clone, Copy)]
#[repr(align(16))]
struct Portable<T, const N: usize>([T; N]);

impl<T: Float + Fused, const N: usize> Vector for Portable<T, N> {
    type Element = T;
    const LANES: usize = N;
    const SUMS: usize = if cfg!(target_arch = "aarch64") { 24 } else { 12 };

    #[inline(never)]
    unsafe fn compiled(body: impl FnOnce()) {
        body();
    }

    #[inline(always)]
    unsafe fn splat(value: T) -> Self {
        Self([value; N])
    }

    #[inline(always)]
    unsafe fn load(from: *const T) -> Self {
        // SAFETY: the caller's.
        Self(unsafe { from.cast::<[T; N]>().read() })
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut T) {
        // SAFETY: the caller's.
        unsafe { to.cast::<[T; N]>().write(self.0) }
    }

    #[inline(always)]
    unsafe fn load_part(from: *const T, len: usize) -> Self {
        // SAFETY: the caller's.
        Self(std::array::from_fn(|i| if i < len { unsafe { *from.add(i) } } else { T::ZERO }))
    }

    #[inline(always)]
    unsafe fn store_part(self, to: *mut T, len: usize) {
        // SAFETY: the caller's.
        (0..N).filter(|&i| i < len).for_each(|i| unsafe { *to.add(i) = self.0[i] });
    }

    #[inline(always)]
    unsafe fn add(self, other: Self) -> Self {
        Self(std::array::from_fn(|i| self.0[i] + other.0[i]))
    }

    #[inline(always)]
    unsafe fn mul(self, other: Self) -> Self {
        Self(std::array::from_fn(|i| self.0[i] * other.0[i]))
    }

    #[inline(always)]
    unsafe fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self(std::array::from_fn(|i| self.0[i].fused(factor.0[i], addend.0[i])))
    }

    #[inline(always)]
    unsafe fn zip(self, other: Self) -> [Self; 2] {
        [0, N / 2].map(|first| Self(std::array::from_fn(|i| [self, other][i % 2].0[first + i / 2])))
    }
}

/// Each method is one expression of intrinsics.
#[cfg(target_arch = "x86_64")]
macro_rules! vector {
    (
        $vector:ty: $element:ty, $features:literal, sums: $sums:literal,
        $splat:ident $load:ident $store:ident $add:ident $mul:ident $mul_add:ident,
        |$at:ident, $len:ident| $load_part:expr, |$value:ident| $store_part:expr,
        |$a:ident, $b:ident| $zip:expr
    ) => {
        impl Vector for $vector {
            type Element = $element;
            const LANES: usize = size_of::<$vector>() / size_of::<$element>();
            const SUMS: usize = $sums;

            #[target_feature(enable = $features)]
            unsafe fn compiled(body: impl FnOnce()) {
                body();
            }

            methods! {
                splat(value: $element) -> Self = $splat(value);
                load(from: *const $element) -> Self = $load(from);
                store(self, to: *mut $element) -> () = $store(to, self);
                load_part($at: *const $element, $len: usize) -> Self = $load_part;
                store_part(self, $at: *mut $element, $len: usize) -> () =
                    { let $value = self; $store_part };
                add(self, other: Self) -> Self = $add(self, other);
                mul(self, other: Self) -> Self = $mul(self, other);
                mul_add(self, factor: Self, addend: Self) -> Self = $mul_add(self, factor, addend);
                zip(self, $b: Self) -> [Self; 2] = { let $a = self; $zip };
            }
        }
    };
}

#[cfg(target_arch = "x86_64")]
macro_rules! methods {
    ($($name:ident($($parameters:tt)*) -> $result:ty = $body:expr;)+) => {$(
        #[inline(always)]
        unsafe fn $name($($parameters)*) -> $result {
            // SAFETY: the caller's.
            unsafe { $body }
        }
    )+};
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use super::*;

    /// AVX2's mask of the first `words` lanes of 32 bits.
    #[inline(always)]
    unsafe fn first(words: usize) -> __m256i {
        let words = words as i32;
        // SAFETY: the caller has AVX2.
        unsafe {
            _mm256_cmpgt_epi32(_mm256_set1_epi32(words), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7))
        }
    }

    vector! {
        __m256: f32, "avx2,fma", sums: 12,
        _mm256_set1_ps _mm256_loadu_ps _mm256_storeu_ps _mm256_add_ps _mm256_mul_ps _mm256_fmadd_ps,
        |at, len| _mm256_maskload_ps(at, first(len)),
        |value| _mm256_maskstore_ps(at, first(len), value),
        |a, b| {
            let (low, high) = (_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b));
            [_mm256_permute2f128_ps(low, high, 0x20), _mm256_permute2f128_ps(low, high, 0x31)]
        }
    }

    vector! {
        __m256d: f64, "avx2,fma", sums: 12,
        _mm256_set1_pd _mm256_loadu_pd _mm256_storeu_pd _mm256_add_pd _mm256_mul_pd _mm256_fmadd_pd,
        |at, len| _mm256_maskload_pd(at, first(2 * len)),
        |value| _mm256_maskstore_pd(at, first(2 * len), value),
        |a, b| {
            let (low, high) = (_mm256_unpacklo_pd(a, b), _mm256_unpackhi_pd(a, b));
            [_mm256_permute2f128_pd(low, high, 0x20), _mm256_permute2f128_pd(low, high, 0x31)]
        }
    }

    vector! {
        __m512: f32, "avx512f,avx512dq,avx512vl", sums: 24,
        _mm512_set1_ps _mm512_loadu_ps _mm512_storeu_ps _mm512_add_ps _mm512_mul_ps _mm512_fmadd_ps,
        |at, len| _mm512_maskz_loadu_ps(!(u32::MAX << len) as u16, at),
        |value| _mm512_mask_storeu_ps(at, !(u32::MAX << len) as u16, value),
        |a, b| {
            let low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
            let high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
            [_mm512_permutex2var_ps(a, low, b), _mm512_permutex2var_ps(a, high, b)]
        }
    }

    vector! {
        __m512d: f64, "avx512f,avx512dq,avx512vl", sums: 24,
        _mm512_set1_pd _mm512_loadu_pd _mm512_storeu_pd _mm512_add_pd _mm512_mul_pd _mm512_fmadd_pd,
        |at, len| _mm512_maskz_loadu_pd(!(u32::MAX << len) as u8, at),
        |value| _mm512_mask_storeu_pd(at, !(u32::MAX << len) as u8, value),
        |a, b| {
            let low = _mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11);
            let high = _mm512_add_epi64(low, _mm512_set1_epi64(4));
            [_mm512_permutex2var_pd(a, low, b), _mm512_permutex2var_pd(a, high, b)]
        }
    }
}

/// Asks for a cache line, at any address.
#[inline(always)]
pub fn prefetch<T>(_at: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        _mm_prefetch(_at.cast(), _MM_HINT_T0);
    }
}

/// The `LANES` and the `SUMS` of the vectors in use.
pub fn registers<T: Float>() -> [usize; 2] {
    struct Ask;
    impl<T> Job<T> for Ask {
        type Output = [usize; 2];

        unsafe fn run<V: Vector>(self) -> [usize; 2] {
            [V::LANES, V::SUMS]
        }
    }
    T::dispatch(Ask)
}
