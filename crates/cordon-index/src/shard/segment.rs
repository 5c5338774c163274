use std::ops::Range;

use uuid::Uuid;

use super::table::Slot;
use crate::term_index::TermIndex;

/// The in-memory handle of one immutable segment file.
pub(super) struct Segment {
    pub id: Uuid,
    /// The range of slots that it covers, including empty ones.
    pub span: Range<Slot>,
    /// The slot of each of its passages, ascending.
    pub slots: Vec<Slot>,
    pub terms: TermIndex,
}
