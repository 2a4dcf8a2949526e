//! Torch's overloads, spelled as one word for each parameter.
//!
//! | Word | Takes |
//! |---|---|
//! | `T` | A tensor of the call's type. All of them live in one place |
//! | `src` | The same. A method may leave it out, and then uses its receiver |
//! | `self` | The same, and it is returned |
//! | `out` | The same, as a result. A function may leave it out, and gets a new one |
//! | `outIndex`, `outMask` | A result of Long or Byte type, or any device tensor in a device call |
//! | `index`, `mask` | An input of those types |
//! | `any` | A tensor of any type |
//! | `list` | A table of tensors of the call's type |
//! | `storage`, `longs` | Any storage; a LongStorage |
//! | `n`, `x` | A number; a number or a point tensor |
//! | `sizes` | A LongStorage, or all remaining arguments as numbers |
//! | `bool`, `text`, `table`, `gen` | A boolean, string, table or generator |
//! | `value`, `...` | Anything; all remaining arguments |
//!
//! A tensor word may end in `:2` to demand that many dimensions. Then `?` makes a parameter
//! optional, and `=1` also gives a number its default. Where several readings fit, earlier optional
//! parameters are filled first.

use std::ops::RangeInclusive;

use crate::dtype::DType;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// `x:f(...)`
    Method,
    /// `torch.f(...)`
    Function,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Takes {
    Tensor,
    /// A host tensor of this type, or any device tensor in a device call.
    Companion(DType),
    AnyTensor,
    List,
    Storage,
    Longs,
    Number,
    Scalar,
    Sizes,
    Boolean,
    Text,
    Table,
    Generator,
    Value,
    Rest,
}

/// What stands in for a missing argument.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Missing {
    Refused,
    Absent,
    Number(f64),
    Receiver,
    Created,
}

#[derive(Debug, Clone, Copy)]
pub struct Parameter {
    pub takes: Takes,
    pub rank: Option<usize>,
    pub missing: Missing,
    pub returned: bool,
}

pub struct Signature {
    pub parameters: Vec<Parameter>,
    // These follow from the parameters, and let most calls skip work.
    pub counts: RangeInclusive<usize>,
    pub has_companions: bool,
    pub creates: bool,
}

impl Parameter {
    fn parse(word: &str, first: bool, style: Style) -> Self {
        let (word, default) =
            word.split_once('=').map_or((word, None), |(word, n)| (word, n.parse().ok()));
        let (word, optional) = word.strip_suffix('?').map_or((word, false), |word| (word, true));
        let (word, rank) =
            word.split_once(':').map_or((word, None), |(word, n)| (word, n.parse().ok()));
        let takes = match word {
            "T" | "src" | "self" | "out" => Takes::Tensor,
            "index" | "outIndex" => Takes::Companion(DType::Long),
            "mask" | "outMask" => Takes::Companion(DType::Byte),
            "any" => Takes::AnyTensor,
            "list" => Takes::List,
            "storage" => Takes::Storage,
            "longs" => Takes::Longs,
            "n" => Takes::Number,
            "x" => Takes::Scalar,
            "sizes" => Takes::Sizes,
            "bool" => Takes::Boolean,
            "text" => Takes::Text,
            "table" => Takes::Table,
            "gen" => Takes::Generator,
            "value" => Takes::Value,
            "..." => Takes::Rest,
            _ => panic!("unknown word '{word}' in a signature"),
        };
        let (result, method) = (word.starts_with("out"), style == Style::Method);
        let missing = match default {
            Some(number) => Missing::Number(number),
            None if result && (optional || !(method && first)) => Missing::Created,
            None if word == "src" && method => Missing::Receiver,
            None if optional => Missing::Absent,
            None => Missing::Refused,
        };
        Self { takes, rank, missing, returned: result || word == "self" }
    }

    fn describe(&self) -> String {
        let name = match self.takes {
            Takes::Tensor | Takes::AnyTensor => "Tensor".into(),
            Takes::Companion(dtype) => format!("{}Tensor", dtype.name()),
            Takes::List => "{Tensor...}".into(),
            Takes::Longs => "LongStorage".into(),
            Takes::Number | Takes::Scalar => "number".into(),
            Takes::Sizes => "(LongStorage | number...)".into(),
            Takes::Text => "string".into(),
            Takes::Boolean | Takes::Table | Takes::Value => {
                format!("{:?}", self.takes).to_lowercase()
            }
            Takes::Storage | Takes::Generator => format!("{:?}", self.takes),
            Takes::Rest => "...".into(),
        };
        let name = self.rank.map_or(name.clone(), |rank| format!("{name}~{rank}D"));
        let name = if self.returned { format!("*{name}*") } else { name };
        if self.missing == Missing::Refused { name } else { format!("[{name}]") }
    }
}

impl Signature {
    pub fn parse(text: &str, style: Style) -> Self {
        let words = text.split_whitespace().enumerate();
        let parameters: Vec<_> =
            words.map(|(i, word)| Parameter::parse(word, i == 0, style)).collect();
        let any = |wanted: fn(&Parameter) -> bool| parameters.iter().any(wanted);
        let needed = |p: &&Parameter| {
            p.missing == Missing::Refused && !matches!(p.takes, Takes::Value | Takes::Rest)
        };
        let open_ended = any(|p| matches!(p.takes, Takes::Sizes | Takes::Rest));
        Self {
            counts: parameters.iter().filter(needed).count()..=if open_ended {
                usize::MAX
            } else {
                parameters.len()
            },
            has_companions: any(|p| matches!(p.takes, Takes::Companion(_) | Takes::Scalar)),
            creates: any(|p| p.missing == Missing::Created),
            parameters,
        }
    }

    /// In the notation of Torch7's messages.
    pub fn describe(&self) -> String {
        let words: Vec<String> = self.parameters.iter().map(Parameter::describe).collect();
        if words.is_empty() { "none".into() } else { words.join(" ") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn methods_and_functions_differ_in_what_may_be_left_out() {
        let describe = |style| Signature::parse("out src:2 x=1 index?", style).describe();
        assert_eq!(describe(Style::Method), "*Tensor* [Tensor~2D] [number] [LongTensor]");
        assert_eq!(describe(Style::Function), "[*Tensor*] Tensor~2D [number] [LongTensor]");
    }
}
