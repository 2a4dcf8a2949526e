//! Tells the user which of their own lines a compiler refused.
//!
//! Each piece of their code follows a `#line 1 "NAME"`, so the compiler counts their own lines.

use crate::error::Error;

/// Rewrites a compiler's message about one of the `(name, text)` pieces as `name:line: cause`. Some
/// compilers ignore `#line`, and count the lines of `source`.
fn locate_message(log: &str, source: &str, pieces: &[(&str, &str)]) -> Option<String> {
    let (position, cause) = log.trim_start_matches("error: ").split_once(": ")?;
    let line: usize = position.split([':', ' ']).find_map(|field| field.parse().ok())?;
    let named = |name: &str| position.contains(&format!("user_{name}:"));
    let counted_by_piece = pieces.iter().any(|(name, _)| named(name));
    pieces.iter().rev().find_map(|(name, text)| {
        let directive = format!("#line 1 \"user_{name}\"");
        let lines_before = match counted_by_piece {
            true => named(name).then_some(0)?,
            false => 1 + source.lines().position(|line| line == directive)?,
        };
        // An unclosed bracket is noticed only in the text that we put after the user's.
        let last = text.trim_end().lines().count().max(1);
        let line = line.checked_sub(lines_before).filter(|&line| line > 0)?.min(last);
        Some(format!("{name}:{line}: {}", cause.trim_start_matches("error: ")))
    })
}

pub fn at_users_line(error: &Error, source: &str, pieces: &[(&str, &str)]) -> Option<Error> {
    let Error::Build { kernel, device, log } = error.clone() else { return None };
    Some(Error::Build { kernel, device, log: locate_message(&log, source, pieces)? })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_of_several_compilers_are_located() {
        let source = "\n#line 1 \"user_funcs\"\n\n#line 1 \"user_src\"\na\nb\nc\n}";
        let locate = |log| locate_message(log, source, &[("funcs", ""), ("src", "a\nb\nc\n")]);
        for log in [
            "error: user_src:2:7: no 'w'",
            "user_src:2:7: error: no 'w'",
            "input.cl:6:7: error: no 'w'",
            "error: user_src:2:7 <Spelling=other:9:1>: no 'w'",
        ] {
            assert_eq!(locate(log).unwrap(), "src:2: no 'w'");
        }
        assert_eq!(locate("user_src:9:1: error: expected '}'").unwrap(), "src:3: expected '}'");
        assert_eq!(locate("out of resources"), None);
    }
}
