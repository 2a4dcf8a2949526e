//! What the doctor and the self-test need: the search for devices, the cache, child processes, and
//! the kernels that have run.

use std::io::{self, Read, Seek};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};
use std::{env, thread};

use super::devices::properties;
use super::{Call, Reply, Row};
use crate::cl::{self, Cache};
use crate::device::settings::PREFERENCES;
use crate::error::{Error, Result};

fn survey() -> Reply {
    let survey = cl::survey();
    let platforms = survey.platforms.iter().map(|platform| {
        Reply::Record(vec![
            ("name", platform.name.as_str().into()),
            ("version", platform.version.as_str().into()),
            ("devices", platform.devices.clone().ok().into()),
            ("problem", platform.devices.clone().err().into()),
        ])
    });
    Reply::Record(vec![
        ("rejected", Reply::Array(survey.rejected.iter().map(|why| why.as_str().into()).collect())),
        ("library", survey.library.clone().into()),
        ("platforms", Reply::Array(platforms.collect())),
        ("devices", Reply::Array(survey.devices.iter().map(properties).collect())),
        ("problem", survey.problem.clone().into()),
    ])
}

fn cache() -> Reply {
    let cache = Cache::open();
    let mut fields = vec![("folder", cache.folder().map(|path| path.display().to_string()).into())];
    match cache.examine() {
        Ok((entries, bytes)) => {
            fields.extend([("entries", entries.into()), ("bytes", bytes.into())])
        }
        Err(error) => fields.push(("problem", error.to_string().into())),
    }
    Reply::Record(fields)
}

/// Gives both output streams together, and how the process ended if that was not well.
fn run_within(command: &mut Command, limit: Duration) -> io::Result<(Vec<u8>, Option<String>)> {
    // Unlike a pipe, a file never blocks the child, and no grandchild can hold it open against us.
    let mut file = tempfile::tempfile()?;
    command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file.try_clone()?);
    let (mut child, start) = (command.spawn()?, Instant::now());
    let failure = loop {
        match child.try_wait()? {
            Some(status) => break (!status.success()).then(|| status.to_string()),
            None if start.elapsed() > limit => {
                // A process that is stuck inside a driver may never be reaped.
                child.kill()?;
                break Some(format!("no answer in {} seconds", limit.as_secs_f64()));
            }
            None => thread::sleep(Duration::from_millis(20)),
        }
    };
    let mut output = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut output)?;
    Ok((output, failure))
}

/// The arguments are a program, Lua code for it, a list of `NAME=value`, and a limit in seconds.
fn run_lua(call: &Call) -> Result<Reply> {
    let (program, list) = (call.text(0), call.stack_index(2));
    let mut command = Command::new(&program);
    command.arg("-e").arg(call.text(1));
    for i in 0..call.stack.table_len(list) {
        let bytes = call.stack.with_element(list, i, |index| Ok(call.stack.bytes(index)))?;
        command.envs(String::from_utf8_lossy(&bytes).split_once('='));
    }
    let limit = Duration::try_from_secs_f64(call.number(3)).unwrap_or_default();
    let (output, failure) = run_within(&mut command, limit)
        .map_err(|error| Error::Invalid(format!("cannot run '{program}': {error}")))?;
    Ok(Reply::Many(vec![Reply::Bytes(output), failure.into()]))
}

/// Each build of a kernel that the current device has launched since the last call.
fn launched(call: &Call) -> Result<Reply> {
    let describe = |kernel: &Arc<cl::Kernel>| {
        Reply::Record(vec![
            ("name", kernel.entry.to_string_lossy().into_owned().into()),
            ("build", format!("{:p}", Arc::as_ptr(kernel)).into()),
        ])
    };
    let kernels = call.context.devices.current_device()?.take_launched();
    Ok(Reply::Array(kernels.iter().map(describe).collect()))
}

pub const ROWS: &[Row] = rows! {
    "survey", "", |_| Ok(survey());
    "examineCache", "", |_| Ok(cache());
    "interpreter", "", |_| Ok(env::current_exe().ok().map(|path| path.display().to_string()));
    "runLua", "text text table n", |c| run_lua(c);
    "takeLaunched", "", |c| launched(c);
    "sendTape", "", |c| c.context.devices.current_device()?.flush();
    "setOwnKernels", "value", |c| {
        PREFERENCES.own_kernels.store(c.flag(0), Ordering::Relaxed);
        Ok(())
    };
};
