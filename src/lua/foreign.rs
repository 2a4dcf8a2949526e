//! Real Torch7's tensors, storages and generators, read through copies of its C structs.
//!
//! For the length of a call each is wrapped as one of ours, over the same memory. Afterwards, what
//! the call resized is resized in Torch7, and new host objects are copied into Torch7's.

use std::cell::{Cell, OnceCell, RefCell};
use std::ffi::{c_int, c_long, c_void};
use std::rc::Rc;
use std::sync::Arc;

use super::object::{Kind, Object};
use super::stack::{Reference, Stack};
use crate::error::{Result, bail, ensure};
use crate::host::{Generator, Memory};
use crate::layout::{Dims, Layout};
use crate::tensor::{Storage, Tensor};
use crate::view::{Class, Data, Place, View};

#[repr(C)]
struct ThStorage {
    data: *mut u8,
    size: isize,
}

#[repr(C)]
struct ThTensor {
    sizes: *const c_long,
    strides: *const c_long,
    rank: c_int,
    storage: *const ThStorage,
    offset: isize,
}

/// Lua functions that reach into Torch7.
pub struct Bridge {
    /// `(kind number, sizes...)`: a new tensor or storage.
    pub create: Reference,
    /// `(tensor, sizes...)`.
    pub resize: Reference,
    /// `()`: the default generator.
    pub generator: Reference,
}

#[derive(Default)]
pub struct Foreign {
    pub bridge: OnceCell<Bridge>,
    /// By the address of their metatables.
    classes: RefCell<Vec<(*const c_void, Kind)>>,
}

/// A wrapped argument, and how it was before the call.
pub struct Loan {
    index: i32,
    object: Object,
    layout: Layout,
}

impl Foreign {
    /// Learns the class of the object at `index`.
    pub fn register(&self, stack: Stack, index: i32, kind: Kind) -> Result<()> {
        let (Some(metatable), Some(_)) = (stack.metatable(index), stack.boxed_pointer(index))
        else {
            bail!("this {} is not laid out as Torch7's are", kind.name());
        };
        self.classes.borrow_mut().push((metatable, kind));
        Ok(())
    }

    /// The value at `index` as one of our objects, if it is one of Torch7's. It must not outlive
    /// the call.
    pub fn wrap(&self, stack: Stack, index: i32) -> Result<Option<Object>> {
        let metatable = stack.metatable(index);
        let kind = self
            .classes
            .borrow()
            .iter()
            .find(|(known, _)| Some(*known) == metatable)
            .map(|(_, kind)| *kind);
        let (Some(kind), Some(pointer)) = (kind, stack.boxed_pointer(index)) else {
            return Ok(None);
        };
        // SAFETY: the metatable says which struct this is, and loading checked the structs'
        // layout. The value stays on the stack during the call, which keeps it alive.
        Ok(Some(unsafe {
            match kind {
                Kind::Tensor(Class::Host(dtype)) => {
                    Object::Tensor(wrap_tensor(Place::Host(dtype), pointer.cast().as_ref())?)
                }
                Kind::Storage(Class::Host(dtype)) => {
                    Object::Storage(wrap_storage(&Place::Host(dtype), pointer.cast().as_ref()))
                }
                _ => {
                    let bytes =
                        std::slice::from_raw_parts(pointer.cast().as_ptr(), Generator::STATE_BYTES);
                    Object::Generator(Rc::new(RefCell::new(Generator::from_bytes(bytes)?)))
                }
            }
        }))
    }

    pub fn borrow(&self, stack: Stack, index: i32) -> Result<Option<(Object, Loan)>> {
        Ok(self.wrap(stack, index)?.map(|object| {
            let layout = if let Object::Tensor(tensor) = &object {
                tensor.layout().clone()
            } else {
                Layout::default()
            };
            (object.clone(), Loan { index, object, layout })
        }))
    }

    fn view(&self, stack: Stack, index: i32) -> Result<View> {
        match self.wrap(stack, index)? {
            Some(Object::Tensor(tensor)) => tensor.view(),
            Some(Object::Storage(storage)) => Ok(storage.whole()),
            _ => bail!("Torch7 did not return a tensor or storage"),
        }
    }

    /// Carries the call's changes over to Torch7.
    pub fn settle(&self, stack: Stack, loan: &Loan) -> Result<()> {
        match (&loan.object, self.bridge.get()) {
            (Object::Tensor(tensor), Some(bridge)) if *tensor.layout() != loan.layout => {
                // Resizing may free the memory that the wrapped tensor is over.
                let values = tensor.view()?.duplicate()?;
                stack.call(bridge.resize, Some(loan.index), values.sizes())?;
                self.view(stack, loan.index)?.copy_from(&values)
            }
            (Object::Generator(generator), _) => {
                let Some(pointer) = stack.boxed_pointer(loan.index) else { return Ok(()) };
                // SAFETY: `wrap` read a generator of this size from the same place.
                let cells: &[Cell<u8>] = unsafe {
                    std::slice::from_raw_parts(pointer.cast().as_ptr(), Generator::STATE_BYTES)
                };
                cells
                    .iter()
                    .zip(generator.borrow().to_bytes())
                    .for_each(|(cell, byte)| cell.set(byte));
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// Copies a host tensor or storage into a new one of Torch7's, and returns its stack index.
    pub fn export(&self, stack: Stack, object: &Object) -> Result<i32> {
        let (Some(bridge), Some(values)) = (
            self.bridge.get(),
            match object {
                Object::Tensor(tensor) => Some(tensor.view()?),
                Object::Storage(storage) => Some(storage.whole()),
                Object::Generator(_) => None,
            },
        ) else {
            bail!("{} is not defined", object.kind().name());
        };
        let index = stack.call(
            bridge.create,
            None,
            &[&[object.kind().number()], values.sizes()].concat(),
        )?;
        self.view(stack, index)?.copy_from(&values)?;
        Ok(index)
    }
}

/// # Safety
/// The storage must hold elements of the place's type, and outlive the result.
unsafe fn wrap_storage(place: &Place, storage: &ThStorage) -> Storage {
    let len = if storage.data.is_null() { 0 } else { storage.size.max(0) as usize };
    // SAFETY: passed on from the caller.
    Storage::owning(
        Data::Host(Arc::new(unsafe { Memory::borrowed(place.dtype(), storage.data, len) })),
        len,
    )
}

/// # Safety
/// The tensor must hold elements of the place's type, and outlive the result.
unsafe fn wrap_tensor(place: Place, tensor: &ThTensor) -> Result<Tensor> {
    let dims = |values: *const c_long| -> Result<Dims> {
        // SAFETY: a tensor has one size and one stride for each dimension.
        let values: Vec<c_long> =
            (0..tensor.rank.max(0) as usize).map(|i| unsafe { *values.add(i) }).collect();
        ensure!(
            values.iter().all(|&value| value >= 0),
            "negative sizes and strides are not supported"
        );
        Ok(values.into_iter().map(|value| value as usize).collect())
    };
    let (sizes, strides) = (dims(tensor.sizes)?, dims(tensor.strides)?);
    let layout = Layout::strided(&sizes, |dim| Some(strides[dim]), tensor.offset.max(0) as usize)?;
    // SAFETY: a tensor's storage is null or alive, and has the tensor's type.
    let storage = unsafe { tensor.storage.as_ref().map(|storage| wrap_storage(&place, storage)) };
    ensure!(
        layout.extent() <= storage.as_ref().map_or(0, Storage::len),
        "the tensor reaches outside its storage"
    );
    let wrapped = Tensor::empty(place);
    wrapped.set(storage, layout)?;
    Ok(wrapped)
}
