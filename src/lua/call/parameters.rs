//! Reads a call's parameters. The signature has checked their kinds, so a wrong one is a bug in a
//! row.

use smallvec::SmallVec;

use super::{Call, Slot, integer, size};
use crate::error::{Error, Result, bail, ensure};
use crate::expr::Input;
use crate::layout::Dims;
use crate::lua::context::SharedGenerator;
use crate::lua::object::{Kind, Object};
use crate::lua::reply::Reply;
use crate::lua::stack::Value;
use crate::tensor::{Storage, Tensor};
use crate::view::View;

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
            Value::Object(Object::Tensor(tensor)) => Input::Tensor(tensor.contents()?),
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
        self.context
            .kind_named(&self.bytes(position))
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
