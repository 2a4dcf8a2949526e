//! What one Lua state keeps between calls.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::foreign::Foreign;
use super::object::Kind;
use super::stack::Reference;
use crate::device::Devices;
use crate::dtype::DType;
use crate::error::Result;
use crate::host::Generator;
use crate::shared::census::Member;
use crate::view::{Class, Place};

pub type SharedGenerator = Rc<RefCell<Generator>>;

pub struct Context {
    pub devices: Devices,
    pub default_class: Cell<Class>,
    /// Whether device types have cutorch's names, and give its types of masks and indices.
    pub is_cutorch: Cell<bool>,
    pub generator: SharedGenerator,
    /// Set when the host is a real Torch7.
    pub foreign: Foreign,
    /// Counts the state among those that can end a wait. A worker is counted from its start.
    pub member: Cell<Option<Member>>,
    metatables: [Cell<Option<Reference>>; Kind::COUNT],
}

impl Default for Context {
    fn default() -> Self {
        Self {
            devices: Devices::default(),
            default_class: Cell::new(Class::Host(DType::Double)),
            is_cutorch: Cell::new(false),
            generator: Rc::new(RefCell::new(Generator::from_entropy())),
            foreign: Foreign::default(),
            member: Cell::new(None),
            metatables: [const { Cell::new(None) }; Kind::COUNT],
        }
    }
}

impl Context {
    /// Where a new tensor of `class` goes. This opens the current device.
    pub fn place(&self, class: Class) -> Result<Place> {
        Ok(match class {
            Class::Host(dtype) => Place::Host(dtype),
            Class::Device(dtype) => {
                let device = self.devices.current_device()?;
                device.expect_support(dtype)?;
                Place::Device(device, dtype)
            }
        })
    }

    /// Where a mask or indices go, that a call at `place` makes and Torch7 gives as `dtype`.
    pub fn companion_place(&self, place: &Place, dtype: DType) -> Place {
        let stays_float = place.class() == Class::CL && !self.is_cutorch.get();
        if stays_float { place.clone() } else { place.with(dtype) }
    }

    /// The name that a script sees.
    pub fn name_of(&self, kind: Kind) -> String {
        let name = kind.name();
        if self.is_cutorch.get() { name.replace("torch.Cl", "torch.Cuda") } else { name }
    }

    pub fn kind_named(&self, name: &[u8]) -> Option<Kind> {
        match name.strip_prefix(b"torch.Cuda").filter(|_| self.is_cutorch.get()) {
            Some(rest) => Kind::named(&[b"torch.Cl", rest].concat()),
            None => Kind::named(name),
        }
    }

    pub fn class_named(&self, name: &[u8]) -> Option<Class> {
        if let Some(Kind::Tensor(class)) = self.kind_named(name) { Some(class) } else { None }
    }

    pub fn metatable(&self, kind: Kind) -> Option<Reference> {
        self.metatables[kind.number()].get()
    }

    pub fn set_metatable(&self, kind: Kind, metatable: Reference) {
        self.metatables[kind.number()].set(Some(metatable));
    }
}
