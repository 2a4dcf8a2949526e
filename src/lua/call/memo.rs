//! Remembers how arguments of the same kinds were matched before, since a loop repeats its calls.

use std::cell::RefCell;

use super::{Call, Slots};
use crate::lua::object::Object;
use crate::lua::signature::Signature;
use crate::lua::stack::Value;

/// The most matches that one function remembers.
const ENTRIES: usize = 8;

/// Each entry has the kinds of the arguments, the form that they fit, and its slots.
#[derive(Default)]
pub struct Memo(RefCell<Vec<(u128, usize, Slots)>>);

impl Call {
    /// All that matching looks at, in 14 bits for each argument. None if that is too little.
    #[inline]
    fn kinds(&self) -> Option<u128> {
        (self.values.len() <= 9).then_some(())?;
        self.values.iter().try_fold(0, |all, value| {
            let kind = match value {
                Value::Object(Object::Tensor(tensor)) => {
                    let rank = u8::try_from(tensor.layout().rank()).ok()?;
                    usize::from(rank) << 6
                        | 32
                        | usize::from(tensor.is_point()) << 4
                        | tensor.class().number()
                }
                Value::Object(Object::Storage(storage)) => 16 | storage.class().number(),
                Value::Object(Object::Generator(_)) => 1,
                Value::Nil => 2,
                Value::Boolean(_) => 3,
                Value::Number(_) => 4,
                Value::Text(number) => 5 + usize::from(number.is_some()),
                Value::Table => 7,
                Value::Userdata | Value::Other => 8,
            };
            Some(all << 14 | kind as u128)
        })
    }

    /// Matches the arguments to the first signature that they fit.
    #[inline]
    pub fn bind_first(&mut self, signatures: &[Signature], memo: &Memo) -> Option<usize> {
        const { assert!(crate::view::Class::COUNT <= 16) };
        let (kinds, mut entries) = (self.kinds(), memo.0.borrow_mut());
        if let Some((_, form, slots)) = entries.iter().find(|entry| Some(entry.0) == kinds) {
            self.slots.extend_from_slice(slots);
            return Some(*form);
        }
        let form = signatures.iter().position(|signature| self.bind(signature))?;
        if let Some(kinds) = kinds {
            entries.truncate(ENTRIES - 1);
            entries.insert(0, (kinds, form, self.slots.clone()));
        }
        Some(form)
    }
}
