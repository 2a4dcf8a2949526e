//! Products that wait to be added to a matrix, so that many share one launch. There is no OpenCL
//! here.
//!
//! A recurrent network adds a small product to each weight gradient at every time step, and reads
//! the sum only at the end. The sums in a backlog never depend on one another: before anything
//! touches a buffer in a way that a sum would notice, that sum is taken out and launched.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::layout::{Layout, Relation, Walk};

/// Sums in waiting. A model with more weights than this gains little from a longer list.
const MAX_SUMS: usize = 64;

pub struct Term<B> {
    pub factors: [Rc<B>; 2],
    pub offsets: [usize; 2],
    pub alpha: f64,
}

/// `out += alpha * a * b` for each term in turn. The terms' factors differ only in their offsets.
pub struct Sum<B> {
    pub out: Rc<B>,
    /// Of `out`, then of the two factors at offset 0.
    pub layouts: [Layout; 3],
    pub terms: Vec<Term<B>>,
}

#[derive(Default, Clone, Copy)]
struct Uses {
    reads: u32,
    writes: u32,
}

pub struct Backlog<B> {
    sums: Vec<(Walk, Sum<B>)>,
    uses: FxHashMap<*const B, Uses>,
}

impl<B> Default for Backlog<B> {
    fn default() -> Self {
        Self { sums: Vec::new(), uses: FxHashMap::default() }
    }
}

impl<B> Sum<B> {
    fn reads(&self, buffer: &B) -> bool {
        self.terms.iter().flat_map(|term| &term.factors).any(|own| std::ptr::eq(&**own, buffer))
    }
}

impl<B> Backlog<B> {
    fn uses(&self, buffer: &B) -> Uses {
        self.uses.get(&std::ptr::from_ref(buffer)).copied().unwrap_or_default()
    }

    fn take_where(&mut self, wanted: impl Fn(&Walk, &Sum<B>) -> bool) -> Option<Sum<B>> {
        let at = self.sums.iter().position(|(walk, sum)| wanted(walk, sum))?;
        let (_, sum) = self.sums.remove(at);
        let factors = sum.terms.iter().flat_map(|term| &term.factors);
        for (buffer, written) in factors.map(|factor| (factor, false)).chain([(&sum.out, true)]) {
            let uses = self.uses.get_mut(&Rc::as_ptr(buffer)).expect("counted when added");
            *if written { &mut uses.writes } else { &mut uses.reads } -= 1;
            if uses.reads + uses.writes == 0 {
                self.uses.remove(&Rc::as_ptr(buffer));
            }
        }
        Some(sum)
    }

    pub fn take_any(&mut self) -> Option<Sum<B>> {
        self.take_where(|_, _| true)
    }

    /// A sum that must run before `buffer` is read or written.
    #[inline]
    pub fn take_blocking(&mut self, buffer: &B, writes: bool) -> Option<Sum<B>> {
        if self.sums.is_empty() {
            return None;
        }
        let uses = self.uses(buffer);
        let rewritten = writes && uses.reads > 0;
        if uses.writes == 0 && !rewritten {
            return None;
        }
        self.take_where(|_, sum| {
            std::ptr::eq(&*sum.out, buffer) || (rewritten && sum.reads(buffer))
        })
    }

    /// A sum that must run before a term for `out` can be added.
    pub fn take_blocking_term(
        &mut self,
        out: &B,
        layouts: &[Layout; 3],
        term: &Term<B>,
    ) -> Option<Sum<B>> {
        let writing_factor =
            term.factors.iter().find_map(|factor| self.take_blocking(factor, false));
        let (cells, read) = (layouts[0].walk(), self.uses(out).reads > 0);
        let crowded = self.sums.len() > MAX_SUMS;
        writing_factor.or_else(|| {
            self.take_where(|walk, sum| {
                let shares_cells =
                    std::ptr::eq(&*sum.out, out) && walk.relation(&cells) != Relation::Disjoint;
                crowded || (shares_cells && sum.layouts != *layouts) || (read && sum.reads(out))
            })
        })
    }

    /// Adds a term that nothing blocks, and whose factors are in other buffers than `out`. Returns
    /// its sum if that now has `max_terms`.
    pub fn add(
        &mut self,
        out: &Rc<B>,
        layouts: [Layout; 3],
        term: Term<B>,
        max_terms: usize,
    ) -> Option<Sum<B>> {
        for factor in &term.factors {
            self.uses.entry(Rc::as_ptr(factor)).or_default().reads += 1;
        }
        let same = |sum: &Sum<B>| Rc::ptr_eq(&sum.out, out) && sum.layouts == layouts;
        match self.sums.iter_mut().find(|(_, sum)| same(sum)) {
            Some((_, sum)) => sum.terms.push(term),
            None => {
                self.uses.entry(Rc::as_ptr(out)).or_default().writes += 1;
                self.sums.push((
                    layouts[0].walk(),
                    Sum { out: Rc::clone(out), layouts, terms: vec![term] },
                ));
            }
        }
        self.take_where(|_, sum| sum.terms.len() >= max_terms)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Adds a term to four cells of `out`, and returns the lengths of the sums that had to run.
    fn add(backlog: &mut Backlog<u8>, out: &Rc<u8>, offset: usize, factor: &Rc<u8>) -> Vec<usize> {
        let layouts = [offset, 0, 0].map(|offset| Layout::run(offset, 4));
        let term = Term { factors: [factor, factor].map(Rc::clone), offsets: [0; 2], alpha: 1.0 };
        let mut ran: Vec<_> =
            std::iter::from_fn(|| backlog.take_blocking_term(out, &layouts, &term)).collect();
        ran.extend(backlog.add(out, layouts, term, 3));
        ran.iter().map(|sum| sum.terms.len()).collect()
    }

    #[test]
    fn terms_gather_for_each_part_of_a_buffer() {
        let (mut backlog, [out, x]) = (Backlog::default(), [0, 1].map(Rc::new));
        for offset in [0, 4, 0, 4] {
            assert!(add(&mut backlog, &out, offset, &x).is_empty());
        }
        assert_eq!(add(&mut backlog, &out, 0, &x), [3], "full");
        assert_eq!(add(&mut backlog, &out, 6, &x), [2], "partly the same cells");
    }

    #[test]
    fn dependent_work_waits_for_the_sum() {
        let (mut backlog, [out, x, y]) = (Backlog::default(), [0, 1, 2].map(Rc::new));
        add(&mut backlog, &out, 0, &x);
        assert!(
            backlog.take_blocking(&x, false).is_none() && backlog.take_blocking(&y, true).is_none()
        );
        assert_eq!(add(&mut backlog, &y, 0, &out), [1], "reads the sum");
        assert_eq!(add(&mut backlog, &out, 0, &x), [1], "writes a factor");
        assert!(backlog.take_blocking(&x, true).is_some());
        assert!(backlog.take_any().is_none() && backlog.uses.is_empty());
    }
}
