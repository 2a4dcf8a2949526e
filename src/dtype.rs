//! Element types.

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum DType {
    Byte,
    Char,
    Short,
    Int,
    Long,
    Half,
    Float,
    Double,
}

impl DType {
    pub const ALL: [Self; 8] = [
        Self::Byte,
        Self::Char,
        Self::Short,
        Self::Int,
        Self::Long,
        Self::Half,
        Self::Float,
        Self::Double,
    ];

    /// The word in `torch.FloatTensor`.
    pub fn name(self) -> &'static str {
        ["Byte", "Char", "Short", "Int", "Long", "Half", "Float", "Double"][self as usize]
    }

    pub fn bytes(self) -> usize {
        [1, 1, 2, 4, 8, 2, 4, 8][self as usize]
    }

    pub fn is_integer(self) -> bool {
        !matches!(self, Self::Half | Self::Float | Self::Double)
    }
}
