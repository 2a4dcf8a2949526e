//! Gathers elements that lie near each other, with a shuffle for each register.

use super::Level;

/// The most registers, and words of 32 bits, that the elements of one gather fill.
const REGISTERS: usize = 4;
const WORDS: usize = 32;

/// How far past its last place a gather may read.
pub const OVERRUN: usize = 32;

#[derive(Clone, Copy, Default)]
pub struct Shuffle {
    /// For each register, the element at which its window of two registers starts.
    bases: [u32; REGISTERS],
    /// For each word, its place in that window.
    words: [u32; WORDS],
}

impl Shuffle {
    /// Negative places are of no concern. None if the others lie too far apart for this level.
    pub fn new<T>(level: Level, places: &[i32]) -> Option<Self> {
        let (mut shuffle, size) = (Self::default(), size_of::<T>() / 4);
        let words = match level {
            Level::Avx512 => 16,
            Level::Avx2 => 8,
            Level::Baseline => return None,
        };
        if !(places.len() * size).is_multiple_of(words) {
            return None;
        }
        for (register, places) in places.chunks(words / size).enumerate() {
            let base = places.iter().copied().filter(|&place| place >= 0).min().unwrap_or(0);
            shuffle.bases[register] = base as u32;
            for word in 0..words {
                let within = (places[word / size] - base).max(0) as usize * size + word % size;
                shuffle.words[register * words + word] =
                    (within < 2 * words).then_some(within as u32)?;
            }
        }
        Some(shuffle)
    }

    /// # Safety
    /// `new` made this for `N` places of `T` at this level, which the processor offers. `line` can
    /// be read up to `OVERRUN` elements past the last of the places.
    #[inline(always)]
    pub unsafe fn pick<T: Copy + Default, const N: usize>(
        &self,
        level: Level,
        line: *const T,
    ) -> [T; N] {
        #[cfg_attr(not(target_arch = "x86_64"), allow(unused_mut))]
        let mut values = [T::default(); N];
        #[cfg(target_arch = "x86_64")]
        // SAFETY: the caller's promises, and `values` is a whole number of registers.
        unsafe {
            use std::arch::x86_64::*;
            let (out, words) = (values.as_mut_ptr().cast::<f32>(), self.words.as_ptr());
            let window = |register: usize| line.add(self.bases[register] as usize).cast::<f32>();
            if level == Level::Avx512 {
                for i in 0..size_of::<[T; N]>() / 64 {
                    let at = _mm512_loadu_si512(words.add(16 * i).cast());
                    let (low, high) =
                        (_mm512_loadu_ps(window(i)), _mm512_loadu_ps(window(i).add(16)));
                    _mm512_storeu_ps(out.add(16 * i), _mm512_permutex2var_ps(low, at, high));
                }
            } else if level == Level::Avx2 {
                for i in 0..size_of::<[T; N]>() / 32 {
                    let at = _mm256_loadu_si256(words.add(8 * i).cast());
                    let low = _mm256_permutevar8x32_ps(_mm256_loadu_ps(window(i)), at);
                    let high = _mm256_permutevar8x32_ps(_mm256_loadu_ps(window(i).add(8)), at);
                    let is_high = _mm256_castsi256_ps(_mm256_slli_epi32::<28>(at));
                    _mm256_storeu_ps(out.add(8 * i), _mm256_blendv_ps(low, high, is_high));
                }
            }
        }
        #[cfg(not(target_arch = "x86_64"))]
        let _ = (level, line);
        values
    }
}
