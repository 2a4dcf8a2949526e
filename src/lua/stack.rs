//! The Lua stack. Reading never raises a Lua error. Pushing can, when memory runs out, so the
//! methods named `push_*` and `set_*` are for use outside `catch_unwind`.

use std::ffi::{c_int, c_void};
use std::ptr::{self, NonNull};

use mlua::ffi::{self, lua_State};

use super::context::Context;
use super::object::{self, Object};
use super::reply::Reply;
use crate::error::{Error, Result, ensure};

/// LuaJIT's `LUA_GCISRUNNING`.
const GC_IS_RUNNING: c_int = 9;

/// A decoded stack slot.
#[derive(Clone)]
pub enum Value {
    Nil,
    Boolean(bool),
    Number(f64),
    /// With its value as a number, if it reads as one.
    Text(Option<f64>),
    Table,
    Object(Object),
    /// Any other userdata.
    Userdata,
    Other,
}

impl Value {
    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Number(number) => Some(number),
            Self::Text(number) => number,
            _ => None,
        }
    }
}

/// This tells the interpreter's hook from a debugger's.
#[cfg(unix)]
fn has_given_up_interrupts() -> bool {
    // SAFETY: `sigaction` is plain numbers, and without a new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGINT, ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_DFL
    }
}

#[cfg(not(unix))]
fn has_given_up_interrupts() -> bool {
    true
}

/// A value kept in the registry for good.
#[derive(Clone, Copy)]
pub struct Reference(c_int);

/// The stack of the running call.
#[derive(Clone, Copy)]
pub struct Stack(NonNull<lua_State>);

impl Stack {
    /// # Safety
    /// Unless it is null, `state` must stay live and running for as long as the result is used.
    pub unsafe fn of(state: *mut lua_State) -> Option<Self> {
        NonNull::new(state).map(Self)
    }

    pub(super) fn raw(self) -> *mut lua_State {
        self.0.as_ptr()
    }

    #[inline]
    pub fn top(self) -> i32 {
        // SAFETY: the state is live.
        unsafe { ffi::lua_gettop(self.raw()) }
    }

    #[inline(always)]
    pub fn value(self, index: i32) -> Value {
        let state = self.raw();
        // SAFETY: these calls accept any index, and neither allocate nor raise.
        unsafe {
            match ffi::lua_type(state, index) {
                ffi::LUA_TUSERDATA => {
                    object::read(state, index).map_or(Value::Userdata, Value::Object)
                }
                ffi::LUA_TNUMBER => Value::Number(ffi::lua_tonumber(state, index)),
                ffi::LUA_TNIL | ffi::LUA_TNONE => Value::Nil,
                ffi::LUA_TBOOLEAN => Value::Boolean(ffi::lua_toboolean(state, index) != 0),
                ffi::LUA_TSTRING => Value::Text(
                    (ffi::lua_isnumber(state, index) != 0).then(|| ffi::lua_tonumber(state, index)),
                ),
                ffi::LUA_TTABLE => Value::Table,
                _ => Value::Other,
            }
        }
    }

    pub fn type_name(self, index: i32) -> String {
        // SAFETY: `lua_typename` returns a static string for any type.
        let name = unsafe {
            std::ffi::CStr::from_ptr(ffi::lua_typename(
                self.raw(),
                ffi::lua_type(self.raw(), index),
            ))
        };
        name.to_string_lossy().into_owned()
    }

    /// Empty unless the slot holds a string.
    pub fn bytes(self, index: i32) -> Vec<u8> {
        self.with_bytes(index, <[u8]>::to_vec)
    }

    /// The same without a copy. `body` must leave the slot alone.
    pub fn with_bytes<T>(self, index: i32, body: impl FnOnce(&[u8]) -> T) -> T {
        // SAFETY: a string is not converted, and its bytes stay put while it is on the stack.
        unsafe {
            if ffi::lua_type(self.raw(), index) != ffi::LUA_TSTRING {
                return body(&[]);
            }
            let mut len = 0;
            let start = ffi::lua_tolstring(self.raw(), index, &mut len);
            body(std::slice::from_raw_parts(start.cast(), len))
        }
    }

    /// The length of a table, without metamethods. Zero for anything else.
    pub fn table_len(self, index: i32) -> usize {
        // SAFETY: `lua_objlen` on a table neither converts nor raises.
        unsafe {
            if ffi::lua_istable(self.raw(), index) != 0 {
                ffi::lua_objlen(self.raw(), index)
            } else {
                0
            }
        }
    }

    fn reserve(self, slots: usize) -> Result<()> {
        // SAFETY: the state is live.
        let grown = unsafe { ffi::lua_checkstack(self.raw(), slots.min(1 << 20) as c_int + 8) };
        ensure!(grown != 0, "the Lua stack is full");
        Ok(())
    }

    /// Calls `body` with the stack index of a table's element `i`, counted from 0.
    pub fn with_element<T>(
        self,
        table: i32,
        i: usize,
        body: impl FnOnce(i32) -> Result<T>,
    ) -> Result<T> {
        ensure!(
            matches!(self.value(table), Value::Table),
            "expected a table, got {}",
            self.type_name(table)
        );
        self.reserve(1)?;
        let top = self.top();
        // SAFETY: the slot holds a table, there is room, and raw access does not raise.
        unsafe { ffi::lua_rawgeti(self.raw(), table, i as ffi::lua_Integer + 1) };
        let result = body(top + 1);
        // SAFETY: this only lowers the top.
        unsafe { ffi::lua_settop(self.raw(), top) };
        result
    }

    /// The address of a value's metatable, which identifies its class.
    pub fn metatable(self, index: i32) -> Option<*const c_void> {
        self.reserve(1).ok()?;
        // SAFETY: there is room for the metatable, which is popped again.
        unsafe {
            (ffi::lua_getmetatable(self.raw(), index) != 0).then(|| {
                let address = ffi::lua_topointer(self.raw(), -1);
                ffi::lua_pop(self.raw(), 1);
                address
            })
        }
    }

    /// The pointer in a userdata that holds one and nothing else, as luaT's do.
    pub fn boxed_pointer(self, index: i32) -> Option<NonNull<c_void>> {
        let state = self.raw();
        // SAFETY: the block is read only when it has a pointer's size.
        unsafe {
            let boxed = ffi::lua_type(state, index) == ffi::LUA_TUSERDATA
                && ffi::lua_objlen(state, index) == size_of::<usize>();
            boxed.then(|| NonNull::new(*ffi::lua_touserdata(state, index).cast())).flatten()
        }
    }

    /// Calls the function that `prepare` pushes, with the arguments that follow it, and leaves one
    /// result on the stack.
    fn protected(self, arguments: usize, prepare: impl FnOnce(*mut lua_State)) -> Result<i32> {
        self.reserve(arguments)?;
        prepare(self.raw());
        // SAFETY: a function and its arguments are on the stack, and `lua_pcall` catches errors.
        match unsafe { ffi::lua_pcall(self.raw(), arguments as c_int, 1, 0) } {
            0 => Ok(self.top()),
            _ => Err(Error::Invalid(String::from_utf8_lossy(&self.bytes(-1)).into_owned())),
        }
    }

    /// Calls a Lua function with a stack slot, if given, and numbers. Returns its result's index.
    pub fn call(self, function: Reference, subject: Option<i32>, numbers: &[usize]) -> Result<i32> {
        // SAFETY: `protected` has made room, and none of these calls allocates.
        self.protected(numbers.len() + usize::from(subject.is_some()), |state| unsafe {
            ffi::lua_rawgeti(state, ffi::LUA_REGISTRYINDEX, function.0.into());
            subject.inspect(|&index| ffi::lua_pushvalue(state, index));
            numbers.iter().for_each(|&number| ffi::lua_pushnumber(state, number as f64));
        })
    }

    /// Calls the function in a stack slot with a number for each byte, because making a string
    /// could raise. Returns its result's index.
    pub fn call_with_bytes(self, function: i32, bytes: &[u8]) -> Result<i32> {
        // SAFETY: `protected` has made room, and none of these calls allocates.
        self.protected(bytes.len(), |state| unsafe {
            ffi::lua_pushvalue(state, function);
            bytes.iter().for_each(|&byte| ffi::lua_pushnumber(state, byte.into()));
        })
    }

    pub fn keep(self, index: i32) -> Reference {
        // SAFETY: a C function always has room for one more value. The registry grows only while
        // the module loads.
        unsafe {
            ffi::lua_pushvalue(self.raw(), index);
            Reference(ffi::luaL_ref(self.raw(), ffi::LUA_REGISTRYINDEX))
        }
    }

    /// Runs a full collection unless the collector is stopped. Returns the heap's size in bytes.
    pub fn collect_garbage(self) -> usize {
        unsafe extern "C-unwind" fn collect(state: *mut lua_State) -> c_int {
            // SAFETY: this runs under `lua_cpcall`, which catches errors from finalizers.
            unsafe { ffi::lua_gc(state, ffi::LUA_GCCOLLECT, 0) };
            0
        }
        let (state, top) = (self.raw(), self.top());
        // SAFETY: the call is protected, and its error, if any, is dropped from the stack.
        unsafe {
            if ffi::lua_gc(state, GC_IS_RUNNING, 0) != 0 && self.reserve(2).is_ok() {
                ffi::lua_cpcall(state, collect, ptr::null_mut());
                ffi::lua_settop(state, top);
            }
            ffi::lua_gc(state, ffi::LUA_GCCOUNT, 0) as usize * 1024
        }
    }

    /// Whether Ctrl-C has been pressed. LuaJIT's handler answers it by giving up the signal, and
    /// by setting a hook that raises an error at the next instruction. That hook is removed here.
    pub fn take_interrupt(self) -> bool {
        let (state, mask) = (self.raw(), ffi::LUA_MASKCALL | ffi::LUA_MASKRET | ffi::LUA_MASKCOUNT);
        // SAFETY: the state is live, and these calls neither allocate nor raise.
        unsafe {
            let is_pending = ffi::lua_gethookmask(state) == mask
                && ffi::lua_gethookcount(state) == 1
                && has_given_up_interrupts();
            if is_pending {
                ffi::lua_sethook(state, None, 0, 0);
            }
            is_pending
        }
    }

    pub fn push_table(self) {
        // SAFETY: the state is live; LuaJIT grows the stack as values are pushed.
        unsafe { ffi::lua_newtable(self.raw()) };
    }

    fn push_bytes(self, bytes: &[u8]) {
        // SAFETY: Lua copies the bytes.
        unsafe { ffi::lua_pushlstring(self.raw(), bytes.as_ptr().cast(), bytes.len()) };
    }

    pub fn push_closure(self, function: ffi::lua_CFunction, upvalue: *mut c_void) {
        // SAFETY: the closure takes the one value pushed before it.
        unsafe {
            ffi::lua_pushlightuserdata(self.raw(), upvalue);
            ffi::lua_pushcclosure(self.raw(), function, 1);
        }
    }

    /// Pops a value into a field of the table below it.
    pub fn set_field(self, name: &str) {
        self.push_bytes(name.as_bytes());
        // SAFETY: the stack ends with a table, the value and the key.
        unsafe {
            ffi::lua_insert(self.raw(), -2);
            ffi::lua_rawset(self.raw(), -3);
        }
    }

    /// Pushes a message, after the position of the calling Lua code.
    pub fn push_error(self, message: &str) {
        // SAFETY: two strings are pushed and joined.
        unsafe {
            ffi::luaL_where(self.raw(), 1);
            self.push_bytes(message.as_bytes());
            ffi::lua_concat(self.raw(), 2);
        }
    }

    /// Returns the number of values pushed.
    #[inline]
    pub fn push_results(self, context: &Context, reply: Reply) -> c_int {
        match reply {
            Reply::Many(replies) => {
                replies.into_iter().map(|reply| self.push_results(context, reply)).sum()
            }
            reply => {
                self.push_one(context, reply);
                1
            }
        }
    }

    fn push_array(self, context: &Context, items: impl ExactSizeIterator<Item = Reply>) {
        // SAFETY: each item is pushed, then popped into the new table.
        unsafe {
            ffi::lua_createtable(self.raw(), items.len().min(c_int::MAX as usize) as c_int, 0);
            for (i, item) in (1..).zip(items) {
                self.push_one(context, item);
                ffi::lua_rawseti(self.raw(), -2, i);
            }
        }
    }

    #[inline]
    fn push_one(self, context: &Context, reply: Reply) {
        let state = self.raw();
        // SAFETY: each arm leaves one more value on the stack.
        unsafe {
            match reply {
                Reply::Existing(index) => ffi::lua_pushvalue(state, index),
                Reply::Number(number) => ffi::lua_pushnumber(state, number),
                Reply::Boolean(value) => ffi::lua_pushboolean(state, value.into()),
                Reply::Bytes(bytes) => self.push_bytes(&bytes),
                Reply::Text(view) => {
                    let start = view.host().memory.address(view.layout.offset());
                    ffi::lua_pushlstring(state, start.cast(), view.count());
                }
                Reply::Object(object) => {
                    let metatable = context.metatable(object.kind());
                    object::push(state, object);
                    if let Some(Reference(metatable)) = metatable {
                        ffi::lua_rawgeti(state, ffi::LUA_REGISTRYINDEX, metatable.into());
                        ffi::lua_setmetatable(state, -2);
                    }
                }
                Reply::Opaque(value) => self.push_opaque(value),
                Reply::Array(items) => self.push_array(context, items.into_iter()),
                Reply::Numbers(numbers) => {
                    self.push_array(context, numbers.into_iter().map(Reply::Number))
                }
                Reply::Record(fields) => {
                    self.push_table();
                    for (name, value) in fields {
                        self.push_one(context, value);
                        self.set_field(name);
                    }
                }
                Reply::Nil | Reply::Results | Reply::Many(_) => ffi::lua_pushnil(state),
            }
        }
    }
}
