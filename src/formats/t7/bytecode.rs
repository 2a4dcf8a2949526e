//! Checks the structure of a function that LuaJIT dumped, because its loader trusts every length.
//! The instructions are not checked: only running them could do harm.

const STRIPPED: u64 = 2;

// The tags of a function's constants. A string's tag is its length plus `STRING`, in tables too.
const CHILD: u64 = 0;
const TABLE: u64 = 1;
const COMPLEX: u64 = 4;
const STRING: u64 = 5;

// The tags of a constant table's items that have a payload.
const INTEGER: u64 = 3;
const DOUBLE: u64 = 4;

/// The bytes that are left. Each method gives None where they are damaged.
struct Scanner<'a>(&'a [u8]);

impl<'a> Scanner<'a> {
    fn take(&mut self, count: u64) -> Option<&'a [u8]> {
        self.0.split_off(..usize::try_from(count).ok()?)
    }

    fn skip(&mut self, count: u64) -> Option<()> {
        self.take(count).map(drop)
    }

    fn byte(&mut self) -> Option<u64> {
        self.0.split_off_first().map(|&byte| byte.into())
    }

    /// ULEB128, of up to 35 bits.
    fn number(&mut self) -> Option<u64> {
        let mut value = 0;
        for shift in [0, 7, 14, 21, 28] {
            let byte = self.byte()?;
            value |= (byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }

    fn word(&mut self) -> Option<u64> {
        self.number().filter(|&value| value < 1 << 32)
    }

    /// A double is two words. With a NaN's bits it could pose as one of LuaJIT's pointers.
    fn high_word(&mut self) -> Option<()> {
        (self.word()? <= 0xfff8_0000).then_some(())
    }

    fn table_item(&mut self) -> Option<()> {
        match self.word()? {
            INTEGER => self.word().map(drop),
            DOUBLE => self.word().and_then(|_| self.high_word()),
            tag => self.skip(tag.saturating_sub(STRING)),
        }
    }

    /// `pending` counts the functions that no other has yet taken as its child.
    fn constant(&mut self, pending: &mut u64) -> Option<()> {
        match self.word()? {
            CHILD => pending.checked_sub(1).map(|fewer| *pending = fewer),
            TABLE => (0..self.word()? + 2 * self.word()?).try_for_each(|_| self.table_item()),
            COMPLEX => (0..4).try_for_each(|_| self.word().map(drop)),
            tag @ STRING.. => self.skip(tag - STRING),
            _ => (0..2).try_for_each(|_| self.word().map(drop)),
        }
    }

    /// Takes all the bytes as one function.
    fn prototype(mut self, stripped: bool, pending: &mut u64) -> Option<()> {
        self.skip(3)?; // flags, parameter count and frame size
        let (upvalues, constants) = (self.byte()?, self.word()?);
        let (numbers, instructions) = (self.word()?, self.word()?);
        let debug_size = if stripped { 0 } else { self.word()? };
        let lines = if debug_size > 0 { self.word().and_then(|_first| self.word())? } else { 0 };
        self.skip(4 * instructions + 2 * upvalues)?;
        (0..constants).try_for_each(|_| self.constant(pending))?;
        (0..numbers)
            .try_for_each(|_| if self.number()? & 1 == 1 { self.high_word() } else { Some(()) })?;
        *pending += 1;

        (self.0.len() as u64 == debug_size && lines < 1 << 31).then_some(())?;
        if debug_size == 0 {
            return Some(());
        }
        // Line numbers come first, then the names of the upvalues, each ended by a NUL.
        let width = [(1 << 8, 1), (1 << 16, 2)].iter().find(|(limit, _)| lines < *limit);
        self.skip(instructions * width.map_or(4, |&(_, width)| width))?;
        (self.0.iter().filter(|&&byte| byte == 0).count() as u64 >= upvalues).then_some(())
    }

    fn dump(mut self) -> Option<()> {
        self.take(4).filter(|header| header.starts_with(b"\x1bLJ"))?;
        let (stripped, mut pending) = (self.word()? & STRIPPED != 0, 0);
        if !stripped {
            self.word().and_then(|name_length| self.skip(name_length))?;
        }
        while let size @ 1.. = self.word()? {
            Self(self.take(size)?).prototype(stripped, &mut pending)?;
        }
        (pending == 1 && self.0.is_empty()).then_some(())
    }
}

pub fn is_sound(dump: &[u8]) -> bool {
    Scanner(dump).dump().is_some()
}
