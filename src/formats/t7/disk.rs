//! A buffered stream over a file, a device or a command's pipe.

use std::fs::{File, OpenOptions};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use super::Stream;
use crate::system::files;

const BUFFER: usize = 1 << 16;
#[cfg(target_os = "linux")]
const LARGE: usize = 1 << 24;

type Output = Mutex<BufWriter<Arc<File>>>;

static OUTPUTS: Mutex<Vec<Weak<Output>>> = Mutex::new(Vec::new());

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// For the end of the process: scripts count on C's habit of flushing the files left open.
pub fn flush_all() {
    let Ok(outputs) = OUTPUTS.try_lock() else { return };
    for output in outputs.iter().filter_map(Weak::upgrade) {
        let _ = output.try_lock().map(|mut output| output.flush());
    }
}

/// A command, which is waited for when this is dropped.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}

pub struct Disk {
    file: Arc<File>,
    output: Option<Arc<Output>>,
    /// Bytes read ahead. Those from `start` on come next.
    input: Vec<u8>,
    start: usize,
    position: u64,
    /// As last measured.
    size: u64,
    seekable: bool,
    /// Last, so that the command sees its pipe close first.
    _command: Option<Running>,
}

impl Disk {
    fn over(mut file: File, writable: bool, command: Option<Running>) -> Self {
        let position = file.stream_position().ok().filter(|_| command.is_none());
        let file = Arc::new(file);
        let output = writable.then(|| {
            let output = Arc::new(Mutex::new(BufWriter::with_capacity(BUFFER, Arc::clone(&file))));
            let mut outputs = lock(&OUTPUTS);
            outputs.retain(|output| output.strong_count() > 0);
            outputs.push(Arc::downgrade(&output));
            output
        });
        Self {
            file,
            output,
            input: Vec::new(),
            start: 0,
            position: position.unwrap_or(0),
            size: 0,
            seekable: position.is_some(),
            _command: command,
        }
    }

    /// A file that is only written starts empty.
    pub fn open(path: &Path, read: bool, write: bool) -> io::Result<Self> {
        let mut options = OpenOptions::new();
        options.read(read).write(write).create(write).truncate(!read);
        let standard = files::standard_output(path).filter(|_| !read);
        Ok(Self::over(standard.unwrap_or_else(|| options.open(path))?, write, None))
    }

    /// A pipe to the command's input, or else from its output.
    pub fn pipe(mut command: Command, write: bool) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let (ours, theirs) = match write {
            true => (files::of_pipe(writer), command.stdin(Stdio::from(reader))),
            false => (files::of_pipe(reader), command.stdout(Stdio::from(writer))),
        };
        Ok(Self::over(ours, write, Some(Running(theirs.spawn()?))))
    }

    pub fn is_seekable(&self) -> bool {
        self.seekable
    }

    fn unread(&self) -> usize {
        self.input.len() - self.start
    }

    /// Appends what one read gives to `input`, and returns the count.
    fn read_ahead(&mut self) -> io::Result<usize> {
        self.input.drain(..std::mem::take(&mut self.start));
        let kept = self.input.len();
        self.input.try_reserve(BUFFER)?;
        self.input.resize(kept + BUFFER, 0);
        self.flush()?;
        let outcome = read_once(&self.file, &mut self.input[kept..]);
        self.input.truncate(kept + *outcome.as_ref().unwrap_or(&0));
        outcome
    }
}

fn read_once(mut file: &File, target: &mut [u8]) -> io::Result<usize> {
    loop {
        match file.read(target) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            outcome => return outcome,
        }
    }
}

impl Stream for Disk {
    fn peek(&mut self) -> io::Result<&[u8]> {
        if self.unread() == 0 {
            self.read_ahead()?;
        }
        Ok(&self.input[self.start..])
    }

    fn consume(&mut self, count: usize) {
        self.start += count;
        self.position += count as u64;
    }

    fn available(&mut self, wanted: u64) -> io::Result<u64> {
        // Measures again only when the known size falls short, as the file may have grown.
        if self.seekable && self.size.saturating_sub(self.position) < wanted {
            self.flush()?;
            self.size = self.file.metadata()?.len();
        }
        if self.size > 0 {
            return Ok(self.size.saturating_sub(self.position));
        }
        // Pipes and devices have no size. This takes memory no faster than they deliver.
        while (self.unread() as u64) < wanted && self.read_ahead()? > 0 {}
        Ok(self.unread() as u64)
    }

    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        let mut filled = 0;
        while let rest @ [_, ..] = &mut target[filled..] {
            let count = if self.unread() == 0 && rest.len() >= BUFFER {
                self.flush()?;
                read_once(&self.file, rest)?
            } else {
                let count = self.peek()?.read(rest)?;
                self.start += count;
                count
            };
            if count == 0 {
                break;
            }
            filled += count;
            self.position += count as u64;
        }
        Ok(filled)
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.unread() > 0 && self.seekable {
            self.seek(Some(self.position))?;
        }
        // The file system then finds room once, and not for each page. Writing reports any failure.
        #[cfg(target_os = "linux")]
        if bytes.len() >= LARGE && self.seekable {
            use rustix::fs::{FallocateFlags, fallocate};
            let _ = fallocate(
                &*self.file,
                FallocateFlags::KEEP_SIZE,
                self.position,
                bytes.len() as u64,
            );
        }
        lock(self.output.as_ref().ok_or(io::ErrorKind::Unsupported)?).write_all(bytes)?;
        self.position += bytes.len() as u64;
        Ok(())
    }

    fn position(&self) -> u64 {
        self.position
    }

    fn seek(&mut self, position: Option<u64>) -> io::Result<()> {
        if !self.seekable {
            return Err(io::ErrorKind::NotSeekable.into());
        }
        self.flush()?;
        self.position = self.file.seek(position.map_or(SeekFrom::End(0), SeekFrom::Start))?;
        self.start = self.input.len();
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.as_ref().map_or(Ok(()), |output| lock(output).flush())
    }
}
