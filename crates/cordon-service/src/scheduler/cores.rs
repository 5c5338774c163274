//! Cooperative time slicing of the cores among the threads of jobs.
//!
//! A thread runs only while it holds a slot, and calls [`CoreSlot::checkpoint`] between sentences. There is one slot for
//! each core, less one for each call in progress, down to half of the cores. So an idle node gives every core to long
//! work, a call finds a free core within one sentence, and no number of calls starves long work.

use std::{
    collections::BTreeMap,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        mpsc::{SyncSender, sync_channel},
    },
    time::{Duration, Instant},
};

use super::{
    fair_queue::{Capacity, FairQueue},
    submitter::UserKey,
};

const TIME_SLICE: Duration = Duration::from_millis(10);
/// An older call is waiting, as a long poll is, or is itself long work.
const CALL_RESERVATION_TIMEOUT: Duration = Duration::from_millis(50);
/// The scheduler does not see other processes, such as the database. Yielding this often bounds their wait for a core.
const YIELD_INTERVAL: Duration = Duration::from_millis(1);

pub(super) struct CoreScheduler {
    pub core_count: usize,
    state: Mutex<State>,
}

struct State {
    queue: FairQueue<SyncSender<()>>,
    /// The start time and the user of each call in progress, oldest first.
    calls: BTreeMap<u64, (Instant, UserKey)>,
}

/// Keeps a core free for a call, until it is dropped or `CALL_RESERVATION_TIMEOUT` has passed.
pub(crate) struct CallReservation<'a> {
    scheduler: &'a CoreScheduler,
    id: u64,
}

/// One thread's claim on a core.
pub(super) struct CoreSlot {
    scheduler: Arc<CoreScheduler>,
    key: UserKey,
    /// Until then the thread runs without holding a slot.
    exempt_until: Instant,
    /// `None` while it holds no slot.
    granted_at: Option<Instant>,
    yielded_at: Instant,
}

impl CoreScheduler {
    pub fn new(core_count: usize) -> Arc<Self> {
        Arc::new(Self { core_count, state: Mutex::new(State { queue: FairQueue::new(), calls: BTreeMap::new() }) })
    }

    pub fn reserve_for_call(&self, key: UserKey) -> CallReservation<'_> {
        let mut state = self.lock_state();
        let id = state.calls.last_key_value().map_or(0, |(id, _)| id + 1);
        state.calls.insert(id, (Instant::now(), key));
        CallReservation { scheduler: self, id }
    }

    /// The slot is acquired at the first checkpoint after `exempt_duration`.
    pub fn create_slot(self: &Arc<Self>, key: UserKey, exempt_duration: Duration) -> CoreSlot {
        let now = Instant::now();
        CoreSlot {
            scheduler: self.clone(),
            key,
            exempt_until: now + exempt_duration,
            granted_at: None,
            yielded_at: now,
        }
    }

    /// A call reserves nothing if its user has a job in the queue: the call may be waiting for that job.
    fn count_slots(&self, state: &State, now: Instant) -> usize {
        let recent_calls =
            state.calls.values().rev().take_while(|(started_at, _)| now - *started_at < CALL_RESERVATION_TIMEOUT);
        self.core_count - recent_calls.filter(|(_, key)| !state.queue.contains(key)).take(self.core_count / 2).count()
    }

    fn grant_slots(&self, state: &mut State) {
        let total = self.count_slots(state, Instant::now());
        while let Some((_, waiter)) = state.queue.grant_next(Capacity { total, per_tenant: total, per_user: total }) {
            // The channel has room, and its thread does not stop waiting.
            let _ = waiter.send(());
        }
    }

    fn lock_state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for CallReservation<'_> {
    fn drop(&mut self) {
        let mut state = self.scheduler.lock_state();
        state.calls.remove(&self.id);
        self.scheduler.grant_slots(&mut state);
    }
}

impl CoreSlot {
    /// Blocks until this thread may run its next task.
    pub fn checkpoint(&mut self) {
        let now = Instant::now();
        if now < self.exempt_until {
            return;
        }
        if now - self.yielded_at >= YIELD_INTERVAL {
            std::thread::yield_now();
            self.yielded_at = Instant::now();
        }
        let mut state = self.scheduler.lock_state();
        if self.granted_at.is_some_and(|granted_at| now - granted_at < TIME_SLICE)
            && state.queue.held_count() <= self.scheduler.count_slots(&state, now)
        {
            return;
        }
        let (sender, receiver) = sync_channel(1);
        state.queue.push(&self.key, sender);
        if self.granted_at.is_some() {
            state.queue.release(&self.key);
        }
        self.scheduler.grant_slots(&mut state);
        drop(state);
        self.granted_at = receiver.recv().ok().map(|()| Instant::now());
    }

    /// Frees the slot until the next checkpoint.
    pub fn release(&mut self) {
        if self.granted_at.take().is_some() {
            let mut state = self.scheduler.lock_state();
            state.queue.release(&self.key);
            self.scheduler.grant_slots(&mut state);
        }
    }
}

impl Drop for CoreSlot {
    fn drop(&mut self) {
        self.release();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recent_calls_of_other_users_reserve_up_to_half_of_the_cores() {
        let scheduler = CoreScheduler::new(4);
        let [alice, bob] = ["alice", "bob"].map(|user| UserKey::from_names("acme", user));
        let mut slot = scheduler.create_slot(alice.clone(), Duration::ZERO);
        slot.checkpoint();
        let started_at = Instant::now();
        let count_slots = |now| scheduler.count_slots(&scheduler.lock_state(), now);

        let _own_call = scheduler.reserve_for_call(alice);
        assert_eq!(count_slots(started_at), 4);
        let mut calls = Vec::new();
        for expected_count in [3, 2, 2] {
            calls.push(scheduler.reserve_for_call(bob.clone()));
            assert_eq!(count_slots(started_at), expected_count);
        }
        assert_eq!(count_slots(Instant::now() + CALL_RESERVATION_TIMEOUT), 4);
        calls.clear();
        assert_eq!(count_slots(started_at), 4);
        drop(slot);
        assert_eq!(scheduler.lock_state().queue.held_count(), 0);
    }
}
