//! Copies between any places, types and shapes of equal count, and the methods of `View` that may
//! need one.

mod device;
mod staging;

use super::{Primitive, map};
use crate::device::{Array, Device, MAX_MIRRORED};
use crate::error::Result;
use crate::expr::{Input, arithmetic};
use crate::host;
use crate::layout::{Layout, Relation};
use crate::view::{Data, Place, View};

/// Within one side. The two share no cell.
struct Copy<'a> {
    out: &'a View,
    source: &'a View,
}

impl<'a> Primitive<'a> for Copy<'a> {
    type Output = ();

    fn operands(&self) -> impl Iterator<Item = &'a View> {
        [self.out, self.source].into_iter()
    }

    fn on_host(self) -> Result<()> {
        host::copy(self.out.host(), self.source.host());
        Ok(())
    }

    fn on_device(self, device: &Device) -> Result<()> {
        device::run(&self, device)
    }
}

impl View {
    pub fn fill(&self, value: f64) -> Result<()> {
        map::apply(&arithmetic::COPY, self, &[Input::Number(value)])
    }

    pub fn copy_from(&self, source: &Self) -> Result<()> {
        self.layout.expect_count_of(&source.layout)?;
        match (self.relation(source), self.device(), source.device()) {
            _ if self.is_empty() => Ok(()),
            (Relation::Identical, ..) => Ok(()),
            (Relation::Overlapping, ..) => self.copy_from(&source.duplicate()?),
            _ if self.is_beside(source) => Copy { out: self, source }.run(),
            // Narrow elements cross to the device as they are, and widen there.
            (_, Some(_), None)
                if source.dtype().bytes() < self.dtype().bytes() && self.count() > MAX_MIRRORED =>
            {
                self.copy_from(&source.copy_to(&self.place().with(source.dtype()))?)
            }
            (_, Some(device), None) => {
                self.write_contiguous(&[], |out| device.upload(out.array(), source.host()))
            }
            (_, None, Some(device)) if source.array().is_read_as_mirror() => {
                device.download(self.host(), source.array())
            }
            (_, None, Some(device)) => device.download(self.host(), source.contiguous()?.array()),
            _ => self.copy_from(&source.copy_to(&Place::Host(source.dtype()))?),
        }
    }

    /// The elements in row-major order. Waits for a device.
    pub fn numbers(&self) -> Result<Vec<f64>> {
        match &self.data {
            _ if self.is_empty() => Ok(Vec::new()),
            Data::Host(_) => host::read_all(self.host()),
            Data::Device(..) => self.copy_to(&Place::Host(self.dtype()))?.numbers(),
        }
    }

    /// The same, if the host has them without a wait.
    pub fn known_numbers(&self) -> Result<Option<Vec<f64>>> {
        let Data::Device(..) = self.data else { return self.numbers().map(Some) };
        let mirror = self.array().mirror().filter(|_| self.array().is_read_as_mirror());
        let read = |mirror: crate::cl::Mirror| {
            let cells = self.layout.clone().at_offset(self.layout.offset() - mirror.offset);
            host::read_all(host::Array::new(&mirror.memory, &cells))
        };
        mirror.map(read).transpose()
    }

    /// The element at a cell of the data. Waits for a device.
    #[inline]
    pub fn get(&self, cell: usize) -> Result<f64> {
        match &self.data {
            Data::Host(memory) => Ok(memory.get(cell)),
            Data::Device(own) => {
                let mirror = own.device.fetch(Array::new(&own.buffer, &Layout::run(cell, 1)))?;
                Ok(mirror.memory.get(cell - mirror.offset))
            }
        }
    }

    pub fn first(&self) -> Result<f64> {
        self.get(self.layout.offset())
    }

    #[inline]
    pub fn set(&self, cell: usize, value: f64) -> Result<()> {
        match &self.data {
            Data::Host(memory) => memory.set(cell, value),
            Data::Device(own) => {
                own.device.write(&own.buffer, cell, 1, |memory, at| memory.set(at, value))?;
            }
        }
        Ok(())
    }
}
