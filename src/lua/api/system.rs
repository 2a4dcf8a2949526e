//! What the Lua side needs to set itself up, and the clock.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::{Duration, SystemTime};

use super::{Call, Reply, Row};
use crate::dtype::DType;
use crate::error::{Result, bail, ensure};
use crate::host::{self, Generator};
use crate::interrupt;
use crate::lua::foreign::Bridge;
use crate::lua::object::{Kind, Object};
use crate::view::{Class, View};

/// Seconds of user and system time.
#[cfg(unix)]
fn processor_times() -> [f64; 2] {
    // SAFETY: `rusage` is plain numbers, which `getrusage` fills in.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime].map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6)
}

#[cfg(not(unix))]
fn processor_times() -> [f64; 2] {
    // SAFETY: `clock` takes nothing. It counts milliseconds on Windows.
    [f64::from(unsafe { libc::clock() }) / 1e3, 0.0]
}

fn clock() -> Reply {
    let real = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
    let [user, system] = processor_times();
    Reply::Many(vec![real.into(), user.into(), system.into()])
}

fn sleep(seconds: f64) -> Result<()> {
    let Ok(duration) = Duration::try_from_secs_f64(seconds) else {
        bail!("cannot sleep for {seconds} seconds")
    };
    interrupt::sleep(duration)
}

/// The probe is `torch.FloatTensor(3, 5):narrow(2, 2, 4):t()`, filled with 7.
fn check_probe(call: &Call) -> Result<()> {
    let view = call.view(0)?;
    let as_expected =
        view.sizes() == [4, 3] && view.layout.strides() == [1, 5] && view.layout.offset() == 1;
    ensure!(
        as_expected && view.first()? == 7.0,
        "this Torch7's tensors are not laid out as expected"
    );
    Ok(())
}

fn set_default_type(call: &Call) -> Result<()> {
    let Kind::Tensor(class) = call.kind(0)? else {
        bail!("'{}' is not a tensor type", call.text(0))
    };
    call.context.default_class.set(class);
    Ok(())
}

fn holds_nan(view: &View) -> Result<bool> {
    view.on_host()?;
    ensure!(view.layout.is_contiguous(), "expected a contiguous tensor");
    Ok(match view.dtype() {
        DType::Float => host::holds_nan(view.elements::<f32>()),
        DType::Double => host::holds_nan(view.elements::<f64>()),
        _ => false,
    })
}

pub const ROWS: &[Row] = rows! {
    "clock", "", |_| Ok(clock());
    "sleep", "n", |c| sleep(c.number(0));
    "version", "", |_| Ok(env!("CARGO_PKG_VERSION"));
    "classWords", "", |_| Ok(Reply::Array(Class::all().map(|class| class.word().into()).collect()));
    "setDefaultType", "text", |c| set_default_type(c);
    "useCutorchTypes", "", |c| {
        c.context.is_cutorch.set(true);
        Ok(())
    };
    "isPoint", "T", |c| Ok(c.tensor(0).is_point());
    "holdsNan", "T", |c| holds_nan(&c.view(0)?);
    "Generator", "", |_| Ok(Reply::Object(Object::Generator(Rc::new(RefCell::new(Generator::from_entropy())))));
    "defaultGenerator", "", |c| Ok(Reply::Object(Object::Generator(Rc::clone(&c.context.generator))));
    "bindClass", "text table", |c| {
        c.context.set_metatable(c.kind(0)?, c.stack.keep(c.stack_index(1)));
        Ok(())
    };

    // For a real Torch7.
    "adoptClass", "text value", |c| {
        let kind = c.kind(0)?;
        c.context.foreign.register(c.stack, c.stack_index(1), kind).map(|()| kind.number())
    };
    "adoptTorch", "T value value value", |c| {
        check_probe(c)?;
        let [create, resize, generator] = [1, 2, 3].map(|position| c.stack.keep(c.stack_index(position)));
        c.context.foreign.bridge.get_or_init(|| Bridge { create, resize, generator });
        Ok(())
    };
};
