//! The transforms of Winograd's F(4x4, 3x3), by Toom and Cook's construction. Each turns squares of
//! vectors into others, and the lanes are planes.

use std::marker::PhantomData;

use crate::dtype::Element;
use crate::ops::matmul::host::{Float, Job, Vector};

/// Polynomials are evaluated at zero, at these and their negatives, and at infinity. They lose
/// fewer digits than 1 and 2.
const NODES: [f64; 2] = [0.625, 1.5];
pub const SIDE: usize = 6;

/// A linear map from `I` numbers to `O`, which is applied down a square and then across it.
pub trait Transform<const I: usize, const O: usize> {
    /// # Safety
    /// The processor has the instructions of `V`.
    unsafe fn apply<V: Vector>(line: [V; I]) -> [V; O];
}

/// A filter, or a tile of the output's gradient, to points: the values of a polynomial.
pub struct Evaluate;
/// Its transpose: points to a tile of the output, or to a filter's gradient.
pub struct Combine;
/// A tile of the input to points: the transpose of interpolation.
pub struct Spread;

/// `x * factor + addend`
#[inline(always)]
unsafe fn scaled<V: Vector>(x: V, factor: f64, addend: V) -> V {
    // SAFETY: the caller's.
    unsafe { x.mul_add(V::splat(Element::from_f64(factor)), addend) }
}

#[inline(always)]
unsafe fn times<V: Vector>(x: V, factor: f64) -> V {
    // SAFETY: the caller's.
    unsafe { x.mul(V::splat(Element::from_f64(factor))) }
}

impl<const I: usize> Transform<I, SIDE> for Evaluate {
    #[inline(always)]
    unsafe fn apply<V: Vector>(terms: [V; I]) -> [V; SIDE] {
        let mut points = [terms[0]; SIDE];
        points[SIDE - 1] = terms[I - 1];
        for (i, node) in NODES.into_iter().enumerate() {
            // SAFETY: the caller's.
            unsafe {
                let even = scaled(terms[2], node * node, terms[0]);
                let odd =
                    if I == 4 { scaled(terms[I - 1], node * node, terms[1]) } else { terms[1] };
                (points[2 * i + 1], points[2 * i + 2]) =
                    (scaled(odd, node, even), scaled(odd, -node, even));
            }
        }
        points
    }
}

impl<const O: usize> Transform<SIDE, O> for Combine {
    #[inline(always)]
    unsafe fn apply<V: Vector>(points: [V; SIDE]) -> [V; O] {
        let ([zero, p, minus_p, q, minus_q, infinity], [a, b]) = (points, NODES);
        // SAFETY: the caller's.
        unsafe {
            let (even_a, even_b) = (p.add(minus_p), q.add(minus_q));
            let (odd_a, odd_b) = (scaled(minus_p, -1.0, p), scaled(minus_q, -1.0, q));
            let mut terms = [zero.add(even_a).add(even_b); O];
            terms[1] = scaled(odd_a, a, times(odd_b, b));
            if O == 4 {
                terms[2] = scaled(even_a, a * a, times(even_b, b * b));
                terms[O - 1] = scaled(odd_a, a * a * a, scaled(odd_b, b * b * b, infinity));
            } else {
                terms[2] = scaled(even_a, a * a, scaled(even_b, b * b, infinity));
            }
            terms
        }
    }
}

impl Transform<SIDE, SIDE> for Spread {
    #[inline(always)]
    unsafe fn apply<V: Vector>(d: [V; SIDE]) -> [V; SIDE] {
        let [aa, bb] = [NODES[0] * NODES[0], NODES[1] * NODES[1]];
        let mut points = d;
        // SAFETY: the caller's.
        unsafe {
            points[0] = scaled(d[4], 1.0 / (aa * bb), scaled(d[2], -(aa + bb) / (aa * bb), d[0]));
            points[5] = scaled(d[1], aa * bb, scaled(d[3], -(aa + bb), d[5]));
            for (i, (node, other)) in [(NODES[0], bb), (NODES[1], aa)].into_iter().enumerate() {
                let weight = 1.0 / (2.0 * node * node * (node * node - other));
                let (even, odd) =
                    (times(scaled(d[2], -other, d[4]), weight), scaled(d[1], -other, d[3]));
                points[2 * i + 1] = scaled(odd, node * weight, even);
                points[2 * i + 2] = scaled(odd, -node * weight, even);
            }
        }
        points
    }
}

/// Where some squares lie: the first cell of each, and the steps down and across one.
pub struct Squares {
    pub corners: Vec<usize>,
    pub steps: [usize; 2],
}

impl Squares {
    fn fit(&self, side: usize, planes: usize, cells: usize) -> bool {
        let last = self.corners.iter().max().unwrap_or(&0);
        last + (side - 1) * (self.steps[0] + self.steps[1]) + planes <= cells
    }
}

/// Transforms each square. `planes` are rounded up to whole vectors. `bias` is added to the results.
pub fn transform<T: Float, F: Transform<I, O>, const I: usize, const O: usize>(
    to: (&mut [T], &Squares),
    from: (&[T], &Squares),
    planes: usize,
    bias: Option<&[T]>,
) {
    T::dispatch(Work::<T, F, I, O> { to, from, planes, bias, _transform: PhantomData });
}

struct Work<'a, T, F, const I: usize, const O: usize> {
    to: (&'a mut [T], &'a Squares),
    from: (&'a [T], &'a Squares),
    planes: usize,
    bias: Option<&'a [T]>,
    _transform: PhantomData<F>,
}

impl<T: Float, F: Transform<I, O>, const I: usize, const O: usize> Job<T> for Work<'_, T, F, I, O> {
    type Output = ();

    #[allow(clippy::needless_range_loop)]
    unsafe fn run<V: Vector<Element = T>>(self) {
        let Self { to: (target, to), from: (source, from), bias, .. } = self;
        let planes = self.planes.next_multiple_of(V::LANES);
        assert!(to.fit(O, planes, target.len()) && from.fit(I, planes, source.len()));
        assert!(bias.is_none_or(|bias| bias.len() >= planes));
        let (target, source) = (target.as_mut_ptr(), source.as_ptr());
        let ([to_down, to_across], [down, across]) = (to.steps, from.steps);
        // SAFETY: the processor has `V`, and the squares fit in their cells.
        unsafe {
            V::compiled(
                #[inline(always)]
                move || {
                    for (to_corner, from_corner) in to.corners.iter().zip(&from.corners) {
                        for plane in (0..planes).step_by(V::LANES) {
                            let (target, source) =
                                (target.add(to_corner + plane), source.add(from_corner + plane));
                            let mut columns = [[V::zero(); O]; I];
                            for x in 0..I {
                                let mut column = [V::zero(); I];
                                for y in 0..I {
                                    column[y] = V::load(source.add(y * down + x * across));
                                }
                                columns[x] = F::apply(column);
                            }
                            for y in 0..O {
                                let mut row = [V::zero(); I];
                                for x in 0..I {
                                    row[x] = columns[x][y];
                                }
                                for (x, mut value) in F::apply(row).into_iter().enumerate() {
                                    if O == 4
                                        && let Some(bias) = bias
                                    {
                                        value = value.add(V::load(bias.as_ptr().add(plane)));
                                    }
                                    value.store(target.add(y * to_down + x * to_across));
                                }
                            }
                        }
                    }
                },
            );
        }
    }
}
