//! The Lua binding, and the only place that sees Lua.
//!
//! Every function enters through one trampoline. It decodes the arguments, matches them against
//! the signatures in `api`, and runs the body under `catch_unwind`. Only then does it push results
//! or an error: a Lua error must never cross `catch_unwind`.

mod api;
mod call;
mod context;
mod foreign;
mod items;
mod object;
mod opaque;
mod reply;
mod shortcut;
mod signature;
mod stack;
mod worker;

use std::cell::{Cell, OnceCell};
use std::ffi::c_int;
use std::panic::{self, AssertUnwindSafe};
use std::ptr;
use std::sync::Once;

use mlua::ffi::{self, lua_State};
use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::host::exit;
use crate::shared::census;
use crate::{cl, interrupt, usage};
use api::Row;
use call::{Call, Memo};
use context::Context;
use reply::Reply;
use shortcut::Shortcut;
use signature::{Signature, Style};
use stack::Stack;

/// One Lua function: all rows of one name, in one style.
struct Binding {
    context: &'static Context,
    name: &'static str,
    style: Style,
    /// Each with whether it does arithmetic.
    rows: Vec<(Row, bool)>,
    /// Parsed at the first call, which keeps loading quick.
    signatures: OnceCell<Vec<Signature>>,
    memo: Memo,
    shortcut: Option<Shortcut>,
}

thread_local! {
    /// The Lua thread whose call is running.
    static CALLER: Cell<*mut lua_State> = const { Cell::new(ptr::null_mut()) };
}

unsafe extern "C-unwind" {
    /// In `entry.c`.
    fn cltorch_entry(state: *mut lua_State) -> c_int;
}

impl Binding {
    #[inline]
    fn run(&self, stack: Stack) -> Result<Reply> {
        let _section = cl::profile::Section::open(self.name);
        self.shortcut.and_then(|shortcut| shortcut(stack)).unwrap_or_else(|| self.run_row(stack))
    }

    fn run_row(&self, stack: Stack) -> Result<Reply> {
        let parse = |(row, _): &(Row, bool)| Signature::parse(row.signature, self.style);
        let signatures = self.signatures.get_or_init(|| self.rows.iter().map(parse).collect());
        let mut call = Call::new(self.context, stack);
        call.read_arguments()?;
        let form = match call.bind_first(signatures, &self.memo) {
            Some(form) => form,
            None => call.bind_leniently(signatures)?,
        };
        let (row, computes) = self.rows[form];
        call.prepare(&signatures[form], computes)?;
        let reply = row.body.run(&call)?;
        call.finish(&signatures[form], reply)
    }
}

fn collect_garbage() -> usize {
    // SAFETY: `CALLER` is set only while that thread is inside `cltorch_dispatch`.
    unsafe { Stack::of(CALLER.get()) }.map_or(0, Stack::collect_garbage)
}

fn take_interrupt() -> bool {
    // SAFETY: as above.
    unsafe { Stack::of(CALLER.get()) }.is_some_and(Stack::take_interrupt)
}

fn panic_message(payload: &(dyn std::any::Any + Send)) -> &str {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    text.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or("unknown cause")
}

/// # Safety
/// Only `cltorch_entry` calls this, as a closure that `push_functions` made.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn cltorch_dispatch(state: *mut lua_State) -> c_int {
    // SAFETY: Lua passes a live state, and the closure's upvalue is a kept `Binding`.
    let (stack, binding) = unsafe {
        let binding = ffi::lua_touserdata(state, ffi::lua_upvalueindex(1));
        (Stack::of(state).unwrap_unchecked(), &*binding.cast::<Binding>())
    };
    let outer = CALLER.replace(state);
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| binding.run(stack)));
    CALLER.set(outer);

    let message = match outcome {
        Ok(Ok(reply)) => return stack.push_results(binding.context, reply),
        Ok(Err(error)) => format!("{}: {error}", binding.name),
        Err(payload) => format!("{}: internal error: {}", binding.name, panic_message(&*payload)),
    };
    stack.push_error(&message);
    -1
}

/// Pushes a table with the functions that `target` gets.
fn push_functions(stack: Stack, context: &'static Context, target: &str) {
    let mut bindings: FxHashMap<&str, Binding> = FxHashMap::default();
    for (row, style, computes) in api::rows_of(target) {
        for name in row.names.split('|') {
            let new = || Binding {
                context,
                name,
                style,
                rows: Vec::new(),
                signatures: OnceCell::new(),
                memo: Memo::default(),
                shortcut: shortcut::named(name).filter(|_| target == api::ROOT),
            };
            bindings.entry(name).or_insert_with(new).rows.push((row, computes));
        }
    }
    stack.push_table();
    for (name, binding) in bindings {
        let binding = worker::keep(stack, binding);
        stack.push_closure(cltorch_entry, ptr::from_ref(binding).cast_mut().cast());
        stack.set_field(name);
    }
}

/// The `__gc` of a value that lives as long as its Lua state.
unsafe extern "C-unwind" fn close(state: *mut lua_State) -> c_int {
    // SAFETY: Lua passes a live state, and the closure's upvalue is a kept `Context`.
    let context =
        unsafe { &*ffi::lua_touserdata(state, ffi::lua_upvalueindex(1)).cast::<Context>() };
    // There is nobody to report a panic to.
    let _ = panic::catch_unwind(AssertUnwindSafe(|| context.devices.close()));
    context.member.take();
    0
}

/// # Safety
/// `state` must be live, and protected from Lua's errors.
unsafe fn close_with_state(state: *mut lua_State, context: &'static Context) {
    // SAFETY: a userdata gets a new metatable, and is popped into the registry.
    unsafe {
        let stack = Stack::of(state).unwrap_unchecked();
        ffi::lua_newuserdata(state, 0);
        stack.push_table();
        stack.push_closure(close, ptr::from_ref(context).cast_mut().cast());
        stack.set_field("__gc");
        ffi::lua_setmetatable(state, -2);
        ffi::luaL_ref(state, ffi::LUA_REGISTRYINDEX);
    }
}

#[mlua::lua_module(name = "cltorch_native", skip_memory_check)]
fn open(lua: &mlua::Lua) -> mlua::Result<mlua::Table> {
    // Exit handlers outlive `lua_close`, so the code must stay mapped. Elsewhere the linker sees to it.
    #[cfg(windows)]
    let _ =
        libloading::os::windows::Library::open_already_loaded("native.dll").map(|own| own.pin());
    usage::set_collector(collect_garbage);
    interrupt::set_probe(take_interrupt);
    static WATCH: Once = Once::new();
    WATCH.call_once(|| {
        [worker::is_any_running, cl::is_busy].into_iter().for_each(exit::skip_teardown_if)
    });
    exit::guard();
    // SAFETY: the closure leaves exactly one table on the stack, and mlua protects the call.
    unsafe {
        lua.exec_raw((), |state| {
            let stack = Stack::of(state).unwrap_unchecked();
            let context = worker::keep(stack, Context::default());
            context.member.set((!worker::owns(stack)).then(census::Member::join));
            close_with_state(state, context);
            push_functions(stack, context, api::ROOT);
            for target in api::TARGETS {
                push_functions(stack, context, target);
                stack.set_field(target);
            }
            ffi::lua_pushcfunction(state, object::finalize);
            stack.set_field("finalize");
        })
    }
}
