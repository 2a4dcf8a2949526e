//! Userdata that holds a Rust value for the Lua packages, such as an open file. It has no methods.

use std::any::Any;
use std::cell::RefCell;
use std::ffi::c_int;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;

use mlua::ffi::{self, lua_State};

use super::reply::Reply;
use super::stack::Stack;
use crate::error::{Result, bail};

const TAG: u64 = u64::from_be_bytes(*b"cltorchO");

#[repr(C)]
struct Userdata {
    tag: u64,
    /// None once finalized.
    value: Option<Rc<dyn Any>>,
}

/// # Safety
/// `state` must be live. The result must be dropped before Lua runs again.
unsafe fn userdata<'a>(state: *mut lua_State, index: c_int) -> Option<&'a mut Userdata> {
    // SAFETY: only a full userdata of the right size is read, and its tag before anything else.
    unsafe {
        let block = ffi::lua_touserdata(state, index).cast::<Userdata>();
        let ours = ffi::lua_type(state, index) == ffi::LUA_TUSERDATA
            && ffi::lua_objlen(state, index) == size_of::<Userdata>()
            && block.cast::<u64>().read() == TAG;
        ours.then(|| &mut *block)
    }
}

unsafe extern "C-unwind" fn finalize(state: *mut lua_State) -> c_int {
    // SAFETY: Lua passes a live state, and the borrow ends with `take`.
    let value = unsafe { userdata(state, 1) }.and_then(|userdata| userdata.value.take());
    // There is nobody to report a panic to.
    let _ = panic::catch_unwind(AssertUnwindSafe(|| drop(value)));
    0
}

impl Reply {
    pub fn opaque(value: impl Any) -> Self {
        Self::Opaque(Rc::new(RefCell::new(value)))
    }
}

impl Stack {
    pub fn push_opaque(self, value: Rc<dyn Any>) {
        let state = self.raw();
        // SAFETY: Lua returns a block of the size asked for, aligned for our fields. The metatable
        // is popped into it.
        unsafe {
            let block = ffi::lua_newuserdata(state, size_of::<Userdata>()).cast::<Userdata>();
            block.write(Userdata { tag: TAG, value: Some(value) });
            if ffi::luaL_newmetatable(state, c"cltorch.opaque".as_ptr()) != 0 {
                ffi::lua_pushcfunction(state, finalize);
                self.set_field("__gc");
            }
            ffi::lua_setmetatable(state, -2);
        }
    }

    /// Calls `body` with the value that `Reply::opaque` was given. `what` names it in errors.
    pub fn with_opaque<T: Any, R>(
        self,
        index: i32,
        what: &str,
        body: impl FnOnce(&mut T) -> Result<R>,
    ) -> Result<R> {
        // SAFETY: the state is live, and the borrow ends with the clone.
        let value = unsafe { userdata(self.raw(), index) }.and_then(|found| found.value.clone());
        let Some(cell) = value.as_ref().and_then(|value| value.downcast_ref::<RefCell<T>>()) else {
            bail!("expected {what}, got {}", self.type_name(index))
        };
        // A finalizer can call in during an allocation.
        let Ok(mut value) = cell.try_borrow_mut() else { bail!("{what} is in use") };
        body(&mut value)
    }
}
