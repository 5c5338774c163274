//! The source of the current time.

use std::{
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    time::{Duration, SystemTime},
};

use cordon_core::Time;

/// A wall clock that a test can advance. Clones share their time.
#[derive(Clone, Debug)]
pub struct Clock {
    /// `None` follows the system time.
    fixed_start: Option<Time>,
    offset_millis: Arc<AtomicI64>,
}

impl Clock {
    pub fn system() -> Self {
        Self { fixed_start: None, offset_millis: Arc::default() }
    }

    /// A clock that stays at `start` until it is advanced.
    pub fn manual(start: Time) -> Self {
        Self { fixed_start: Some(start), offset_millis: Arc::default() }
    }

    pub fn now(&self) -> Time {
        let base = self.fixed_start.unwrap_or_else(|| SystemTime::now().into());
        base.plus_millis(self.offset_millis.load(Ordering::SeqCst))
    }

    /// Moves this clock and its clones forward. A system clock then runs `duration` ahead of the system time.
    pub fn advance(&self, duration: Duration) {
        let millis = i64::try_from(duration.as_millis()).unwrap_or(i64::MAX);
        self.offset_millis.update(Ordering::SeqCst, Ordering::SeqCst, |offset| offset.saturating_add(millis));
    }
}
