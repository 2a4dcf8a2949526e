//! Torch7's random stream: MT19937, and its recipes for the distributions.
//!
//! The twister is written out because its state must convert to and from Torch7's bytes, for
//! `getRNGState` in checkpoints and to share the stream of a real Torch7.

use std::f64::consts::TAU;

use crate::error::{Result, ensure};
use crate::simd::vectorised;

const WORDS: usize = 624;
const MIDDLE: usize = 397;

/// In [0, 1).
#[inline(always)]
pub fn unit_of(word: u32) -> f64 {
    f64::from(word) / 4_294_967_296.0
}

fn radius(level: f64) -> f64 {
    (-2.0 * (1.0 - level).ln()).sqrt()
}

/// Two numbers of mean 0 and deviation 1 from two in [0, 1), by the Box-Muller transform.
pub fn normal_pair([turn, level]: [f64; 2]) -> [f64; 2] {
    let radius = radius(level);
    [radius * (TAU * turn).cos(), radius * (TAU * turn).sin()]
}

#[inline(always)]
fn tempered(mut word: u32) -> u32 {
    word ^= word >> 11;
    word ^= (word << 7) & 0x9d2c_5680;
    word ^= (word << 15) & 0xefc6_0000;
    word ^ (word >> 18)
}

/// No run of the twist needs a word that it has only just written, so each vectorises.
#[inline(always)]
fn twist(words: &mut [u32; WORDS]) {
    let mixed = |own: u32, next: u32, far: u32| {
        let joined = (own & 0x8000_0000) | (next & 0x7fff_ffff);
        far ^ (joined >> 1) ^ if joined & 1 == 1 { 0x9908_b0df } else { 0 }
    };
    const REST: usize = WORDS - MIDDLE;
    for i in 0..REST {
        words[i] = mixed(words[i], words[i + 1], words[i + MIDDLE]);
    }
    for i in REST..WORDS - 1 {
        words[i] = mixed(words[i], words[i + 1], words[i - REST]);
    }
    words[WORDS - 1] = mixed(words[WORDS - 1], words[0], words[MIDDLE - 1]);
}

#[derive(Clone)]
pub struct Generator {
    seed: u64,
    words: [u32; WORDS],
    /// The next word to use. At `WORDS`, the state is due for a twist.
    next: usize,
    /// The two uniform draws and the radius of a pair of normals, whose second is yet to be used.
    spare_normal: Option<[f64; 3]>,
}

impl Generator {
    /// The size of Torch7's `THGenerator` on 64-bit Unix.
    pub const STATE_BYTES: usize = 8 * (WORDS + 7);

    pub fn new(seed: u64) -> Self {
        let mut words = [seed as u32; WORDS];
        for i in 1..WORDS {
            let mixed = words[i - 1] ^ (words[i - 1] >> 30);
            words[i] = mixed.wrapping_mul(1_812_433_253).wrapping_add(i as u32);
        }
        Self { seed, words, next: WORDS, spare_normal: None }
    }

    pub fn from_entropy() -> Self {
        use std::hash::{BuildHasher, RandomState};
        Self::new(RandomState::new().hash_one(std::process::id()) >> 32)
    }

    pub fn seed(&self) -> u64 {
        self.seed
    }

    fn twist_if_due(&mut self) {
        if self.next == WORDS {
            vectorised!(twist(&mut self.words));
            self.next = 0;
        }
    }

    pub fn word(&mut self) -> u32 {
        self.twist_if_due();
        self.next += 1;
        tempered(self.words[self.next - 1])
    }

    /// As many calls of `word`.
    pub fn fill(&mut self, mut words: &mut [u32]) {
        while !words.is_empty() {
            self.twist_if_due();
            let (now, later) = words.split_at_mut(words.len().min(WORDS - self.next));
            vectorised!(for (word, &state) in now.iter_mut().zip(&self.words[self.next..]) {
                *word = tempered(state);
            });
            self.next += now.len();
            words = later;
        }
    }

    pub fn unit(&mut self) -> f64 {
        unit_of(self.word())
    }

    /// The numbers of `normal_pair`, one at a time.
    pub fn normal(&mut self) -> f64 {
        if let Some([turn, _, radius]) = self.spare_normal.take() {
            return radius * (TAU * turn).sin();
        }
        let (turn, level) = (self.unit(), self.unit());
        let radius = radius(level);
        self.spare_normal = Some([turn, level, radius]);
        radius * (TAU * turn).cos()
    }

    pub fn has_spare_normal(&self) -> bool {
        self.spare_normal.is_some()
    }

    /// Eight-byte fields: the seed; the words left plus one, and a "seeded" flag, in four bytes
    /// each; the next word; the words; the spare normal's three values; whether it is valid.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(Self::STATE_BYTES);
        bytes.extend(self.seed.to_ne_bytes());
        bytes.extend([(WORDS + 1 - self.next) as u32, 1].map(u32::to_ne_bytes).as_flattened());
        bytes.extend((self.next as u64).to_ne_bytes());
        bytes.extend(self.words.iter().flat_map(|&word| u64::from(word).to_ne_bytes()));
        bytes.extend(self.spare_normal.unwrap_or_default().map(f64::to_ne_bytes).as_flattened());
        bytes.extend([self.spare_normal.is_some().into(), 0].map(u32::to_ne_bytes).as_flattened());
        bytes
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let expected = Self::STATE_BYTES;
        ensure!(
            bytes.len() == expected,
            "a random state has {expected} bytes, not {}",
            bytes.len()
        );
        let (fields, halves) = (bytes.as_chunks::<8>().0, bytes.as_chunks::<4>().0);
        let (field, half) = (|i| u64::from_ne_bytes(fields[i]), |i| u32::from_ne_bytes(halves[i]));
        let (left, seeded) = (half(2) as usize, half(3));
        ensure!(seeded == 1 && (1..=WORDS).contains(&left), "this is not a random state");
        let spare = WORDS + 3;
        Ok(Self {
            seed: field(0),
            words: std::array::from_fn(|i| field(3 + i) as u32),
            next: WORDS + 1 - left,
            spare_normal: (half(2 * (spare + 3)) != 0)
                .then(|| std::array::from_fn(|i| f64::from_bits(field(spare + i)))),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_the_standard_twister() {
        let mut generator = Generator::new(5489);
        assert_eq!((0..10_000).map(|_| generator.word()).last(), Some(4_123_659_995));
    }

    #[test]
    fn a_saved_state_continues_the_stream() {
        for draws in [0, 1, 312, 313] {
            let mut generator = Generator::new(7);
            (0..2 * draws).for_each(|_| _ = generator.word());
            generator.normal();
            let mut copy = Generator::from_bytes(&generator.to_bytes()).unwrap();
            assert_eq!((copy.normal(), copy.word()), (generator.normal(), generator.word()));
        }
    }
}
