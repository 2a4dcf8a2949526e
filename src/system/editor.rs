//! Line editing, history and completion at a terminal.

use std::io;

use rustyline::completion::{Completer, FilenameCompleter, Pair};
use rustyline::error::ReadlineError;
use rustyline::history::DefaultHistory;
use rustyline::{CompletionType, Config, Context};

/// Gives the completions of a word of Lua.
pub type Names = Box<dyn Fn(&str) -> Vec<String>>;

struct Completion(Names);

fn ends_in_string(line: &str) -> bool {
    let (mut open, mut characters) = (None, line.chars());
    while let Some(character) = characters.next() {
        match (open, character) {
            (None, '"' | '\'') => open = Some(character),
            (Some(_), '\\') => _ = characters.next(),
            (Some(quote), _) if quote == character => open = None,
            _ => {}
        }
    }
    open.is_some()
}

impl Completer for Completion {
    type Candidate = Pair;

    fn complete(
        &self,
        line: &str,
        at: usize,
        _: &Context,
    ) -> rustyline::Result<(usize, Vec<Pair>)> {
        if ends_in_string(&line[..at]) {
            return FilenameCompleter::new().complete_path(line, at);
        }
        let in_name =
            |character: char| character.is_ascii_alphanumeric() || "_.:".contains(character);
        let start = line[..at].trim_end_matches(in_name).len();
        let pair = |name: String| Pair { display: name.clone(), replacement: name };
        Ok((start, self.0(&line[start..at]).into_iter().map(pair).collect()))
    }
}

impl rustyline::hint::Hinter for Completion {
    type Hint = String;
}
impl rustyline::highlight::Highlighter for Completion {}
impl rustyline::validate::Validator for Completion {}
impl rustyline::Helper for Completion {}

pub enum Entry {
    Line(String),
    /// Ctrl-C.
    Interrupted,
    End,
}

pub struct Editor(rustyline::Editor<Completion, DefaultHistory>);

impl Editor {
    pub fn new(history_lines: usize) -> io::Result<Self> {
        let config = Config::builder().max_history_size(history_lines).map_err(io::Error::other)?;
        let config = config.completion_type(CompletionType::List).build();
        rustyline::Editor::with_config(config).map(Self).map_err(io::Error::other)
    }

    /// Adds a line to the history, and returns false if it repeats the last.
    pub fn remember(&mut self, line: &str) -> bool {
        self.0.add_history_entry(line).unwrap_or(false)
    }

    /// `names` is used only during this call.
    pub fn read(&mut self, prompt: &str, names: Names) -> io::Result<Entry> {
        self.0.set_helper(Some(Completion(names)));
        let outcome = self.0.readline(prompt);
        self.0.set_helper(None);
        match outcome {
            Ok(line) => Ok(Entry::Line(line)),
            Err(ReadlineError::Eof) => Ok(Entry::End),
            Err(ReadlineError::Interrupted) => Ok(Entry::Interrupted),
            // A byte that is not UTF-8 costs the line, and not the session.
            Err(ReadlineError::Io(error)) if error.kind() == io::ErrorKind::InvalidData => {
                Ok(Entry::Interrupted)
            }
            Err(error) => Err(io::Error::other(error)),
        }
    }
}
