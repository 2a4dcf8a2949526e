//! Picture files and pixel loops, which the `image` package gives their Torch7 forms.

use super::{Group, Reply, Row, Style, structure};
use crate::error::bail;
use crate::formats::picture;
use crate::imaging::{color, scale, warp};
use crate::lua::object::Kind;
use crate::view::Class;

const ROWS: &[Row] = rows! {
    "sizes", "text", |c| {
        picture::sizes(&c.bytes(0)).map(|sizes| Reply::Many(sizes.map(Reply::from).into()))
    };
    "decode", "text text", |c| {
        let Kind::Tensor(Class::Host(dtype)) = c.kind(1)? else { bail!("expected a host type") };
        let picture::Picture { planes, warning } = picture::decode(&c.bytes(0), dtype)?;
        Ok(Reply::Many(vec![planes.into(), warning.into()]))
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
