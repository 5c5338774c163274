//! The result of a backup or a restore.

use cordon_core::Time;

pub struct BackupSummary {
    pub taken_at: Time,
    pub row_count: u64,
}
