//! One call: its arguments, matched to a signature, and read by the parameter's position.

use std::cell::RefCell;

use smallvec::SmallVec;

use super::context::{Context, SharedGenerator};
use super::foreign::Loan;
use super::object::{Kind, Object};
use super::reply::Reply;
use super::signature::{Missing, Parameter, Signature, Takes};
use super::stack::{Stack, Value};
use crate::dtype::DType;
use crate::error::{Error, Result, bail, ensure};
use crate::expr::Input;
use crate::layout::Dims;
use crate::tensor::{Class, Place, Storage, Tensor, View};

#[derive(Clone, Copy)]
enum Slot {
    /// A place in `values`.
    Given(usize),
    Number(f64),
    Absent,
}

pub struct Call {
    pub context: &'static Context,
    pub stack: Stack,
    /// The arguments, then the results that were made for this call.
    values: SmallVec<[Value; 8]>,
    arguments: usize,
    slots: SmallVec<[Slot; 8]>,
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

    /// Matches the arguments to `signature`, if they fit.
    #[inline]
    pub fn bind(&mut self, signature: &Signature) -> bool {
        self.slots.clear();
        signature.counts.contains(&self.arguments)
            && self.bind_from(&signature.parameters, 0, None)
            && (!signature.has_companions || self.companions_fit(signature))
    }

    /// `class` is the call's type, once a tensor has fixed it.
    fn bind_from(
        &mut self,
        parameters: &[Parameter],
        mut at: usize,
        mut class: Option<Class>,
    ) -> bool {
        for (i, parameter) in parameters.iter().enumerate() {
            let taken = self.take(parameter, at, class);
            if parameter.missing == Missing::Refused {
                let Some(next) = taken else { return false };
                self.slots.push(Slot::Given(at));
                (at, class) = next;
                continue;
            }
            if let Some((next, next_class)) = taken {
                let bound = self.slots.len();
                self.slots.push(Slot::Given(at));
                if self.bind_from(&parameters[i + 1..], next, next_class) {
                    return true;
                }
                self.slots.truncate(bound);
            }
            let slot = match parameter.missing {
                Missing::Receiver if self.take(parameter, 0, class).is_none() => return false,
                Missing::Receiver => Slot::Given(0),
                Missing::Number(number) => Slot::Number(number),
                _ => Slot::Absent,
            };
            self.slots.push(slot);
            // An explicit nil stands for a missing argument.
            at += usize::from(matches!(self.values.get(at), Some(Value::Nil)));
        }
        at >= self.arguments
    }

    /// Where the next argument is if `parameter` takes this one, and the call's type then.
    #[inline(always)]
    fn take(
        &mut self,
        parameter: &Parameter,
        at: usize,
        class: Option<Class>,
    ) -> Option<(usize, Option<Class>)> {
        let is_longs = |storage: &Storage| storage.place().class() == Class::Host(DType::Long);
        let fits = match (parameter.takes, self.values.get(at).unwrap_or(&Value::Nil)) {
            (Takes::Tensor, Value::Object(Object::Tensor(tensor))) => {
                let fits = class.is_none_or(|class| class == tensor.class())
                    && parameter.rank.is_none_or(|rank| rank == tensor.layout().rank())
                    && (at == 0 || parameter.returned || !tensor.is_point());
                return fits.then(|| (at + 1, Some(tensor.class())));
            }
            (Takes::Companion(dtype), Value::Object(Object::Tensor(tensor))) => {
                [Class::Host(dtype), Class::Cl].contains(&tensor.class())
            }
            (Takes::Scalar, Value::Object(Object::Tensor(tensor))) => tensor.is_point(),
            (Takes::Number | Takes::Scalar, value) => value.number().is_some(),
            (Takes::Longs | Takes::Sizes, Value::Object(Object::Storage(storage))) => {
                is_longs(storage)
            }
            (Takes::Sizes, _) => {
                let end = at
                    + self
                        .values
                        .iter()
                        .skip(at)
                        .take_while(|value| value.number().is_some())
                        .count();
                if end + 1 == self.arguments {
                    self.named_class = Class::of_tensor_name(&self.stack.bytes(end as i32 + 1));
                }
                return (end > at)
                    .then_some((end + usize::from(self.named_class.is_some()), class));
            }
            (Takes::Rest, _) => return Some((self.arguments.max(at), class)),
            (Takes::AnyTensor, Value::Object(Object::Tensor(_)))
            | (Takes::Storage, Value::Object(Object::Storage(_)))
            | (Takes::Generator, Value::Object(Object::Generator(_)))
            | (Takes::List | Takes::Table, Value::Table)
            | (Takes::Boolean, Value::Boolean(_))
            | (Takes::Text, Value::Text(_))
            | (Takes::Value, _) => true,
            _ => false,
        };
        fits.then_some((at + 1, class))
    }

    /// The given tensors for parameters that `wanted` picks.
    fn tensors<'a>(
        &'a self,
        signature: &'a Signature,
        wanted: fn(Takes) -> bool,
    ) -> impl Iterator<Item = &'a Tensor> {
        let picked = signature
            .parameters
            .iter()
            .zip(&self.slots)
            .filter(move |(parameter, _)| wanted(parameter.takes));
        picked.filter_map(
            |(_, slot)| if let Slot::Given(at) = slot { self.tensor_at(*at) } else { None },
        )
    }

    /// A ClTensor is an index, mask or scalar only in a call on the device.
    fn companions_fit(&self, signature: &Signature) -> bool {
        let on_device = |tensor: &Tensor| tensor.class() == Class::Cl;
        !self
            .tensors(signature, |takes| matches!(takes, Takes::Companion(_) | Takes::Scalar))
            .any(on_device)
            || self.tensors(signature, |takes| takes == Takes::Tensor).all(on_device)
    }

    pub fn mismatch(&self, signatures: &[Signature]) -> Error {
        let describe = |(value, index): (&Value, i32)| match value {
            Value::Object(Object::Tensor(tensor)) => {
                format!("{}Tensor~{}D", tensor.class().word(), tensor.layout().rank())
            }
            Value::Object(object) => object.kind().name().replace("torch.", ""),
            _ => self.stack.type_name(index),
        };
        let given: Vec<String> = self.values.iter().zip(1..).map(describe).collect();
        let given = if given.is_empty() { "none".into() } else { given.join(" ") };
        let expected: Vec<String> = signatures.iter().map(Signature::describe).collect();
        Error::Invalid(format!(
            "invalid arguments: {given}\nexpected arguments: {}",
            expected.join(" | ")
        ))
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
                    base.for_results(dtype)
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

/// Reading parameters. The signature has checked their kinds, so a wrong one is a bug in a row.
impl Call {
    #[inline]
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    #[inline]
    pub fn has(&self, position: usize) -> bool {
        !matches!(self.slots[position], Slot::Absent)
    }

    #[inline]
    fn at(&self, position: usize) -> usize {
        let Slot::Given(at) = self.slots[position] else {
            panic!("parameter {position} was not given")
        };
        at
    }

    #[inline]
    pub fn stack_index(&self, position: usize) -> i32 {
        self.at(position) as i32 + 1
    }

    #[inline]
    pub fn value(&self, position: usize) -> &Value {
        match self.slots[position] {
            Slot::Given(at) => self.values.get(at).unwrap_or(&Value::Nil),
            _ => &Value::Nil,
        }
    }

    /// The arguments that `...` took.
    pub fn rest(&self, position: usize) -> &[Value] {
        self.values.get(self.at(position)..self.arguments).unwrap_or_default()
    }

    /// The argument itself, as a result.
    #[inline]
    pub fn reply(&self, position: usize) -> Reply {
        match self.value(position) {
            Value::Object(object) if self.at(position) >= self.arguments => {
                Reply::Object(object.clone())
            }
            _ => Reply::Existing(self.stack_index(position)),
        }
    }

    #[inline]
    pub fn tensor(&self, position: usize) -> &Tensor {
        self.tensor_at(self.at(position)).expect("a tensor parameter")
    }

    #[inline]
    pub fn view(&self, position: usize) -> Result<View> {
        self.tensor(position).view()
    }

    pub fn optional_view(&self, position: usize) -> Result<Option<View>> {
        self.has(position).then(|| self.view(position)).transpose()
    }

    /// A tensor, point tensor or number.
    #[inline]
    pub fn operand(&self, position: usize) -> Result<Input<View>> {
        Ok(match self.value(position) {
            Value::Object(Object::Tensor(tensor)) if tensor.is_point() => {
                Input::Tensor(tensor.point()?)
            }
            Value::Object(Object::Tensor(tensor)) => Input::Tensor(tensor.view()?),
            _ => Input::Number(self.number(position)),
        })
    }

    pub fn list(&self, position: usize) -> Result<Vec<View>> {
        let (table, mut views) = (self.stack_index(position), Vec::<View>::new());
        for i in 0..self.stack.table_len(table) {
            let view =
                self.stack.with_element(table, i, |index| match self.stack.value(index) {
                    Value::Object(Object::Tensor(tensor)) => tensor.view(),
                    _ => bail!(
                        "element {} of the list is a {}, not a tensor of the same type",
                        i + 1,
                        self.stack.type_name(index)
                    ),
                })?;
            views.first().map_or(Ok(()), |first| view.place().expect(&first.place()))?;
            views.push(view);
        }
        ensure!(!views.is_empty(), "the list of tensors is empty");
        Ok(views)
    }

    pub fn storage(&self, position: usize) -> &Storage {
        let Value::Object(Object::Storage(storage)) = self.value(position) else {
            panic!("not a storage parameter")
        };
        storage
    }

    #[inline]
    pub fn number(&self, position: usize) -> f64 {
        match self.slots[position] {
            Slot::Number(number) => number,
            _ => self.value(position).number().expect("a number parameter"),
        }
    }

    #[inline]
    pub fn integer(&self, position: usize) -> Result<i64> {
        integer(self.number(position))
    }

    pub fn size(&self, position: usize) -> Result<usize> {
        size(self.number(position))
    }

    /// A dimension of the tensor at `of`, counted from 0. An absent one is the last.
    #[inline]
    pub fn dim(&self, position: usize, of: usize) -> Result<usize> {
        let layout = self.tensor(of).layout();
        ensure!(!layout.is_empty(), "the tensor is empty, so it has no dimension to work along");
        if self.has(position) { layout.dim(self.integer(position)?) } else { Ok(layout.rank() - 1) }
    }

    /// A `sizes` or `longs` parameter.
    pub fn numbers(&self, position: usize) -> Result<SmallVec<[f64; 4]>> {
        match self.value(position) {
            Value::Object(Object::Storage(storage)) => Ok(storage.whole().numbers()?.into()),
            _ => Ok(self.rest(position).iter().map_while(Value::number).collect()),
        }
    }

    pub fn sizes(&self, position: usize) -> Result<Dims> {
        self.numbers(position)?.into_iter().map(size).collect()
    }

    /// False when absent. For a `value`, also false for nil and 0.
    pub fn flag(&self, position: usize) -> bool {
        !matches!(self.value(position), Value::Nil | Value::Boolean(false) | Value::Number(0.0))
    }

    pub fn bytes(&self, position: usize) -> Vec<u8> {
        self.stack.bytes(self.stack_index(position))
    }

    pub fn text(&self, position: usize) -> String {
        String::from_utf8_lossy(&self.bytes(position)).into_owned()
    }

    /// The class that a string such as `torch.FloatStorage` names.
    pub fn kind(&self, position: usize) -> Result<Kind> {
        Kind::named(&self.bytes(position))
            .ok_or_else(|| Error::Invalid(format!("unknown type '{}'", self.text(position))))
    }

    /// The given generator, or else the one that `torch.manualSeed` seeds.
    pub fn generator(&self, position: usize) -> Result<SharedGenerator> {
        let value = match self.context.foreign.bridge.get() {
            Some(bridge) if !self.has(position) => {
                self.borrow(self.stack.call(bridge.generator, None, &[])?)?
            }
            _ => self.value(position).clone(),
        };
        Ok(match value {
            Value::Object(Object::Generator(generator)) => generator,
            _ => self.context.generator.clone(),
        })
    }
}
