//! One call: its arguments, and the results that it makes and returns.

mod matching;
mod memo;
mod parameters;

use std::cell::RefCell;

use smallvec::SmallVec;

use super::context::Context;
use super::foreign::Loan;
use super::object::Object;
use super::reply::Reply;
use super::signature::{Missing, Signature, Takes};
use super::stack::{Stack, Value};
use crate::dtype::DType;
use crate::error::{Result, bail, ensure};
use crate::tensor::Tensor;
use crate::view::{Class, Place};
pub use memo::Memo;

#[derive(Clone, Copy)]
enum Slot {
    /// A place in `values`.
    Given(usize),
    Number(f64),
    Absent,
}

type Slots = SmallVec<[Slot; 12]>;

pub struct Call {
    pub context: &'static Context,
    pub stack: Stack,
    /// The arguments, then the results that were made for this call.
    values: SmallVec<[Value; 8]>,
    arguments: usize,
    slots: Slots,
    /// From a type name given last, as in `torch.zeros(2, 'torch.FloatTensor')`.
    named_class: Option<Class>,
    loans: RefCell<Vec<Loan>>,
}

/// Cuts the fraction off, as Torch7 does.
#[inline]
pub fn integer(number: f64) -> Result<i64> {
    ensure!(number.abs() < (1u64 << 62) as f64, "expected a whole number, got {number}");
    Ok(number as i64)
}

pub fn size(number: f64) -> Result<usize> {
    usize::try_from(integer(number)?).or_else(|_| bail!("a size cannot be negative, got {number}"))
}

impl Call {
    /// The arguments are read in a second step, because a filled call is costly to move.
    #[inline(always)]
    pub fn new(context: &'static Context, stack: Stack) -> Self {
        let (values, slots, loans) = (SmallVec::new(), SmallVec::new(), RefCell::default());
        Self { context, stack, values, arguments: 0, slots, named_class: None, loans }
    }

    #[inline]
    pub fn read_arguments(&mut self) -> Result<()> {
        for index in 1..=self.stack.top() {
            self.values.push(self.stack.value(index));
            match self.values.last() {
                Some(Value::Nil) => continue,
                Some(Value::Userdata) => self.values[index as usize - 1] = self.borrow(index)?,
                _ => {}
            }
            self.arguments = index as usize;
        }
        self.values.truncate(self.arguments);
        Ok(())
    }

    /// A userdata that is not ours may be a real Torch7's.
    fn borrow(&self, index: i32) -> Result<Value> {
        let Some((object, loan)) = self.context.foreign.borrow(self.stack, index)? else {
            return Ok(Value::Userdata);
        };
        self.loans.borrow_mut().push(loan);
        Ok(Value::Object(object))
    }

    #[inline]
    fn tensor_at(&self, at: usize) -> Option<&Tensor> {
        match self.values.get(at) {
            Some(Value::Object(Object::Tensor(tensor))) => Some(tensor),
            _ => None,
        }
    }

    /// Checks that the tensors are in one place, and makes the results that were left out.
    #[inline]
    pub fn prepare(&mut self, signature: &Signature, computes: bool) -> Result<()> {
        let mut tensors = self.tensors(signature, |takes| takes == Takes::Tensor);
        let first = tensors.next();
        if let Some(first) = first {
            tensors.try_for_each(|tensor| tensor.expect_place_of(first))?;
            ensure!(
                !computes || first.class() != Class::Host(DType::Half),
                "a HalfTensor only stores numbers; convert it with float() first"
            );
        }
        drop(tensors);
        let place = first.filter(|_| signature.creates).map(Tensor::place);
        if signature.creates { self.create_results(signature, place) } else { Ok(()) }
    }

    fn create_results(&mut self, signature: &Signature, mut place: Option<Place>) -> Result<()> {
        for (position, parameter) in signature.parameters.iter().enumerate() {
            if parameter.missing == Missing::Created && !self.has(position) {
                let base = match &place {
                    Some(place) => place,
                    None => place.insert(self.implied_place(signature)?),
                };
                let own = if let Takes::Companion(dtype) = parameter.takes {
                    self.context.companion_place(base, dtype)
                } else {
                    base.clone()
                };
                self.slots[position] = Slot::Given(self.values.len());
                self.values.push(Value::Object(Object::Tensor(Tensor::empty(own))));
            }
        }
        Ok(())
    }

    fn implied_place(&self, signature: &Signature) -> Result<Place> {
        let list = signature.parameters.iter().position(|parameter| parameter.takes == Takes::List);
        match list.map(|position| self.list(position)).transpose()?.as_deref() {
            Some([first, ..]) => Ok(first.place()),
            _ => self.context.place(self.named_class.unwrap_or(self.context.default_class.get())),
        }
    }

    /// Settles with a real Torch7, and leaves only what the stack can push.
    #[inline]
    pub fn finish(&self, signature: &Signature, reply: Reply) -> Result<Reply> {
        for loan in self.loans.borrow().iter() {
            self.context.foreign.settle(self.stack, loan)?;
        }
        match reply {
            Reply::Results => self.results(signature),
            Reply::Object(_) | Reply::Many(_) => self.exported(reply),
            _ => Ok(reply),
        }
    }

    #[inline]
    fn results(&self, signature: &Signature) -> Result<Reply> {
        let positions =
            signature.parameters.iter().enumerate().filter(|(_, parameter)| parameter.returned);
        let mut results = positions.map(|(position, _)| self.exported(self.reply(position)));
        match (results.next(), results.next()) {
            (Some(only), None) => only,
            (first, second) => first
                .into_iter()
                .chain(second)
                .chain(results)
                .collect::<Result<_>>()
                .map(Reply::Many),
        }
    }

    #[inline]
    fn exported(&self, reply: Reply) -> Result<Reply> {
        match reply {
            Reply::Object(object) if self.context.metatable(object.kind()).is_none() => {
                self.context.foreign.export(self.stack, &object).map(Reply::Existing)
            }
            Reply::Many(replies) => replies
                .into_iter()
                .map(|reply| self.exported(reply))
                .collect::<Result<_>>()
                .map(Reply::Many),
            reply => Ok(reply),
        }
    }
}
