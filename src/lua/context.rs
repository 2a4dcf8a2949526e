//! What one Lua state keeps between calls.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::foreign::Foreign;
use super::object::Kind;
use super::stack::Reference;
use crate::dtype::DType;
use crate::error::Result;
use crate::host::Generator;
use crate::stream::Devices;
use crate::tensor::{Class, Place};

pub type SharedGenerator = Rc<RefCell<Generator>>;

pub struct Context {
    pub devices: Devices,
    pub default_class: Cell<Class>,
    pub generator: SharedGenerator,
    /// Set when the host is a real Torch7.
    pub foreign: Foreign,
    metatables: [Cell<Option<Reference>>; Kind::COUNT],
}

impl Default for Context {
    fn default() -> Self {
        Self {
            devices: Devices::default(),
            default_class: Cell::new(Class::Host(DType::Double)),
            generator: Rc::new(RefCell::new(Generator::from_entropy())),
            foreign: Foreign::default(),
            metatables: Default::default(),
        }
    }
}

impl Context {
    /// Where a new tensor of `class` goes. This opens the current device.
    pub fn place(&self, class: Class) -> Result<Place> {
        Ok(match class {
            Class::Host(dtype) => Place::Host(dtype),
            Class::Cl => Place::Device(self.devices.current_stream()?, DType::Float),
        })
    }

    pub fn metatable(&self, kind: Kind) -> Option<Reference> {
        self.metatables[kind.number()].get()
    }

    pub fn set_metatable(&self, kind: Kind, metatable: Reference) {
        self.metatables[kind.number()].set(Some(metatable));
    }
}
