//! Picture files and pixel loops, which the `image` package gives their Torch7 forms.

use super::{Group, Reply, Row, Style, structure};
use crate::formats::picture;
use crate::imaging::{color, scale, warp};

const ROWS: &[Row] = rows! {
    "sizes", "text", |c| {
        picture::sizes(&c.bytes(0)).map(|sizes| Reply::Many(sizes.map(Reply::from).into()))
    };
    "decode", "text", |c| {
        let picture::Picture { planes, white, warning } = picture::decode(&c.bytes(0))?;
        let replies = [planes.into(), white.into()].into_iter().chain(warning.map(Reply::from));
        Ok(Reply::Many(replies.collect()))
    };
    "encode", "T text n", |c| {
        picture::encode(&c.view(0)?, &c.text(1), c.number(2) as u8).map(Reply::Bytes)
    };
    "scale", "self any text", |c| scale::scale(&c.view(0)?, &c.view(1)?, &c.text(2));
    "warp", "self any any text n?", |c| {
        let padding = c.has(4).then(|| c.number(4));
        warp::warp(&c.view(0)?, &c.view(1)?, &c.view(2)?, &c.text(3), padding)
    };
    "convert", "self any text", |c| color::convert(&c.view(0)?, &c.view(1)?, &c.text(2));
};

pub(super) const GROUPS: &[Group] = &[structure(&[("image", Style::Function)], ROWS)];
