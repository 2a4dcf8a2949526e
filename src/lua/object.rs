//! Our userdata. Like luaT's it starts with a pointer, which is what `torch.pointer` reads.

use std::ffi::c_int;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;

use mlua::ffi::{self, lua_State};

use super::context::SharedGenerator;
use crate::tensor::{Storage, Tensor};
use crate::view::Class;

const TAG: u64 = u64::from_be_bytes(*b"cltorch1");

#[derive(Clone)]
pub enum Object {
    Tensor(Tensor),
    Storage(Storage),
    Generator(SharedGenerator),
}

/// A Lua class.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Tensor(Class),
    Storage(Class),
    Generator,
}

impl Kind {
    pub const COUNT: usize = 2 * Class::COUNT + 1;

    pub fn number(self) -> usize {
        match self {
            Self::Tensor(class) => class.number(),
            Self::Storage(class) => Class::COUNT + class.number(),
            Self::Generator => 2 * Class::COUNT,
        }
    }

    pub fn name(self) -> String {
        match self {
            Self::Tensor(class) => class.tensor_name(),
            Self::Storage(class) => format!("torch.{}Storage", class.word()),
            Self::Generator => "torch.Generator".into(),
        }
    }

    pub fn named(name: &[u8]) -> Option<Self> {
        match name.strip_prefix(b"torch.")? {
            b"Generator" => Some(Self::Generator),
            name => match name.strip_suffix(b"Tensor") {
                Some(word) => Class::of_word(word).map(Self::Tensor),
                None => Class::of_word(name.strip_suffix(b"Storage")?).map(Self::Storage),
            },
        }
    }
}

impl Object {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Tensor(tensor) => Kind::Tensor(tensor.class()),
            Self::Storage(storage) => Kind::Storage(storage.class()),
            Self::Generator(_) => Kind::Generator,
        }
    }

    fn identity(&self) -> *const () {
        match self {
            Self::Tensor(tensor) => tensor.identity(),
            Self::Storage(storage) => storage.identity(),
            Self::Generator(generator) => Rc::as_ptr(generator).cast(),
        }
    }
}

#[repr(C)]
struct Userdata {
    identity: *const (),
    tag: u64,
    /// None once finalized.
    object: Option<Object>,
}

/// # Safety
/// `state` must be live. The result must be dropped before Lua runs again.
#[inline]
unsafe fn userdata<'a>(state: *mut lua_State, index: c_int) -> Option<&'a mut Userdata> {
    // SAFETY: only a full userdata of the right size is read, and its tag before anything else.
    unsafe {
        if ffi::lua_type(state, index) != ffi::LUA_TUSERDATA
            || ffi::lua_objlen(state, index) != size_of::<Userdata>()
        {
            return None;
        }
        let userdata = ffi::lua_touserdata(state, index).cast::<Userdata>();
        ((&raw const (*userdata).tag).read() == TAG).then(|| &mut *userdata)
    }
}

/// # Safety
/// `state` must be live.
#[inline]
pub unsafe fn read(state: *mut lua_State, index: c_int) -> Option<Object> {
    // SAFETY: the borrow ends with the clone.
    let object = unsafe { userdata(state, index) }?.object.clone();
    if let Some(Object::Tensor(tensor)) = &object {
        tensor.catch_up();
    }
    object
}

/// Pushes a userdata that has no metatable yet.
///
/// # Safety
/// `state` must be live. Raises a Lua error when memory runs out.
pub unsafe fn push(state: *mut lua_State, object: Object) {
    // SAFETY: Lua returns a block of the size asked for, aligned for any of our fields.
    unsafe {
        let block = ffi::lua_newuserdata(state, size_of::<Userdata>()).cast::<Userdata>();
        block.write(Userdata { identity: object.identity(), tag: TAG, object: Some(object) });
    }
}

/// The `__gc` of all our classes. It never launches or waits, and calling it twice is harmless.
pub unsafe extern "C-unwind" fn finalize(state: *mut lua_State) -> c_int {
    // SAFETY: Lua passes a live state, and the borrow ends with `take`.
    let object = unsafe { userdata(state, 1) }.and_then(|userdata| userdata.object.take());
    // There is nobody to report a panic to.
    let _ = panic::catch_unwind(AssertUnwindSafe(|| drop(object)));
    0
}
