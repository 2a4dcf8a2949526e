//! Decides whether a call's arguments fit a signature, and which parameter takes each.

use super::{Call, Slot};
use crate::dtype::DType;
use crate::error::{Error, Result};
use crate::lua::object::Object;
use crate::lua::signature::{Missing, Parameter, Signature, Takes};
use crate::lua::stack::Value;
use crate::tensor::{Storage, Tensor};
use crate::view::Class;

impl Call {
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
        let is_longs = |storage: &Storage| storage.class() == Class::Host(DType::Long);
        let fits = match (parameter.takes, self.values.get(at).unwrap_or(&Value::Nil)) {
            (Takes::Tensor, Value::Object(Object::Tensor(tensor))) => {
                let fits = class.is_none_or(|class| class == tensor.class())
                    && parameter.rank.is_none_or(|rank| rank == tensor.layout().rank())
                    && (at == 0 || parameter.returned || !tensor.is_point());
                return fits.then(|| (at + 1, Some(tensor.class())));
            }
            (Takes::Companion(dtype), Value::Object(Object::Tensor(tensor))) => {
                tensor.class() == Class::Host(dtype) || tensor.class().is_device()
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
                return (end > at).then_some((end, class));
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
    pub(super) fn tensors<'a>(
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

    /// A device tensor is an index, mask or scalar only in a call on the device.
    fn companions_fit(&self, signature: &Signature) -> bool {
        let on_device = |tensor: &Tensor| tensor.class().is_device();
        !self
            .tensors(signature, |takes| matches!(takes, Takes::Companion(_) | Takes::Scalar))
            .any(on_device)
            || self.tensors(signature, |takes| takes == Takes::Tensor).all(on_device)
    }

    /// For arguments that fit no signature as they are.
    #[cold]
    pub fn bind_leniently(&mut self, signatures: &[Signature]) -> Result<usize> {
        let mismatch = self.mismatch(signatures);
        match self.bind_with_type_name(signatures) {
            Some(form) => Ok(form),
            None => self.bind_with_floats(signatures)?.ok_or(mismatch),
        }
    }

    /// A call without tensors may end in the type of its result, as `torch.eye(2, 'torch.FloatTensor')`.
    fn bind_with_type_name(&mut self, signatures: &[Signature]) -> Option<usize> {
        let has_tensors = (0..self.arguments).any(|at| self.tensor_at(at).is_some());
        let last = self.arguments.checked_sub(1).filter(|_| !has_tensors)?;
        self.named_class = Some(self.context.class_named(&self.stack.bytes(last as i32 + 1))?);
        self.arguments = last;
        self.values.truncate(last);
        signatures.iter().position(|signature| signature.creates && self.bind(signature))
    }

    /// A script that mixes ClTensors with their masks and indices keeps working when those have
    /// cutorch's types: it reads them as floats.
    fn bind_with_floats(&mut self, signatures: &[Signature]) -> Result<Option<usize>> {
        let class_at = |at: usize| self.tensor_at(at).map(Tensor::class);
        if !self.context.is_cutorch.get()
            || !(0..self.arguments).any(|at| class_at(at) == Some(Class::CL))
        {
            return Ok(None);
        }
        let is_companion =
            |&at: &usize| matches!(class_at(at), Some(Class::Device(DType::Byte | DType::Long)));
        let companions: Vec<usize> = (0..self.arguments).filter(is_companion).collect();
        for &at in &companions {
            let given = self.tensor_at(at).expect("found above");
            let floats = Tensor::copy_of(&given.view()?, given.place().with(DType::Float))?;
            self.values[at] = Value::Object(Object::Tensor(floats));
        }
        let is_copy = |slot: &Slot| matches!(slot, Slot::Given(at) if companions.contains(at));
        let fits = |signature: &Signature| {
            self.bind(signature)
                && !signature
                    .parameters
                    .iter()
                    .zip(&self.slots)
                    .any(|(parameter, slot)| parameter.returned && is_copy(slot))
        };
        Ok(signatures.iter().position(fits))
    }

    fn mismatch(&self, signatures: &[Signature]) -> Error {
        let name = |object: &Object| self.context.name_of(object.kind()).replace("torch.", "");
        let describe = |(value, index): (&Value, i32)| match value {
            Value::Object(object @ Object::Tensor(tensor)) => {
                format!("{}~{}D", name(object), tensor.layout().rank())
            }
            Value::Object(object) => name(object),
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
}
