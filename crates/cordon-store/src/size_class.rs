//! Size classes of text. Each has its own limits on work in flight, so a text never waits for a far longer one.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SizeClass {
    /// The discriminants are stored in the outbox.
    Short = 0,
    Medium = 1,
    Long = 2,
}

impl SizeClass {
    pub const ALL: [Self; 3] = [Self::Short, Self::Medium, Self::Long];
    pub const MAX_SHORT_BYTES: u64 = 16 << 10;
    const MAX_MEDIUM_BYTES: u64 = 128 << 10;

    pub fn from_bytes(size_bytes: u64) -> Self {
        if size_bytes <= Self::MAX_SHORT_BYTES {
            Self::Short
        } else if size_bytes <= Self::MAX_MEDIUM_BYTES {
            Self::Medium
        } else {
            Self::Long
        }
    }
}
