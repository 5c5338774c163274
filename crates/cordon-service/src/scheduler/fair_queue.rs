//! The order in which waiters are granted a unit of a shared resource.
//!
//! The next grant goes to the tenant that holds the fewest units, and within it to the user who holds the fewest. Ties
//! are broken round-robin, and one user's waiters are first in, first out.

use std::collections::VecDeque;

use cordon_core::Name;

use super::submitter::UserKey;

/// The maximum numbers of units that are held at once.
#[derive(Clone, Copy)]
pub(crate) struct Capacity {
    pub total: usize,
    pub per_tenant: usize,
    pub per_user: usize,
}

/// Has an entry only for a tenant or user that holds a unit or waits for one, least recently granted first.
pub(super) struct FairQueue<Waiter> {
    tenants: Vec<TenantEntry<Waiter>>,
    held_count: usize,
}

struct TenantEntry<Waiter> {
    name: Name,
    held_count: usize,
    users: Vec<UserEntry<Waiter>>,
}

struct UserEntry<Waiter> {
    name: Option<Name>,
    held_count: usize,
    waiters: VecDeque<Waiter>,
}

impl<Waiter> FairQueue<Waiter> {
    pub fn new() -> Self {
        Self { tenants: Vec::new(), held_count: 0 }
    }

    pub fn held_count(&self) -> usize {
        self.held_count
    }

    /// Whether `key` holds a unit or waits for one.
    pub fn contains(&self, key: &UserKey) -> bool {
        let tenant = self.tenants.iter().find(|tenant| tenant.name == key.tenant);
        tenant.is_some_and(|tenant| tenant.users.iter().any(|user| user.name == key.user))
    }

    pub fn push(&mut self, key: &UserKey, waiter: Waiter) {
        let tenant = match self.tenants.iter_mut().find(|tenant| tenant.name == key.tenant) {
            Some(tenant) => tenant,
            None => self.tenants.push_mut(TenantEntry { name: key.tenant.clone(), held_count: 0, users: Vec::new() }),
        };
        match tenant.users.iter_mut().find(|user| user.name == key.user) {
            Some(user) => user.waiters.push_back(waiter),
            None => tenant.users.push(UserEntry { name: key.user.clone(), held_count: 0, waiters: [waiter].into() }),
        }
    }

    /// Grants a unit to the next waiter that `capacity` allows. It is held until [`Self::release`].
    pub fn grant_next(&mut self, capacity: Capacity) -> Option<(UserKey, Waiter)> {
        if self.held_count >= capacity.total {
            return None;
        }
        let candidates = self.tenants.iter().enumerate().filter(|(_, tenant)| tenant.held_count < capacity.per_tenant);
        let (_, tenant_index, user_index) = candidates
            .filter_map(|(index, tenant)| Some((tenant.held_count, index, tenant.find_next_user(capacity.per_user)?)))
            .min()?;
        let tenant = move_to_end(&mut self.tenants, tenant_index);
        let user = move_to_end(&mut tenant.users, user_index);
        let waiter = user.waiters.pop_front()?;
        user.held_count += 1;
        tenant.held_count += 1;
        self.held_count += 1;
        Some((UserKey { tenant: tenant.name.clone(), user: user.name.clone() }, waiter))
    }

    pub fn release(&mut self, key: &UserKey) {
        let Some(tenant) = self.tenants.iter_mut().find(|tenant| tenant.name == key.tenant) else { return };
        let Some(user) = tenant.users.iter_mut().find(|user| user.name == key.user) else { return };
        user.held_count -= 1;
        tenant.held_count -= 1;
        self.held_count -= 1;
        tenant.users.retain(|user| user.held_count > 0 || !user.waiters.is_empty());
        self.tenants.retain(|tenant| !tenant.users.is_empty());
    }
}

impl<Waiter> TenantEntry<Waiter> {
    fn find_next_user(&self, per_user: usize) -> Option<usize> {
        let users = self.users.iter().enumerate();
        let candidates = users.filter(|(_, user)| !user.waiters.is_empty() && user.held_count < per_user);
        candidates.min_by_key(|(_, user)| user.held_count).map(|(index, _)| index)
    }
}

fn move_to_end<T>(items: &mut Vec<T>, index: usize) -> &mut T {
    let item = items.remove(index);
    items.push_mut(item)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const UNLIMITED: Capacity = Capacity { total: usize::MAX, per_tenant: usize::MAX, per_user: usize::MAX };

    /// Each waiter is a tenant's letter followed by a user's.
    fn create_queue(waiters: &[&'static str]) -> FairQueue<&'static str> {
        let mut queue = FairQueue::new();
        for waiter in waiters {
            let (tenant, user) = waiter.split_at(1);
            queue.push(&UserKey::from_names(tenant, user), *waiter);
        }
        queue
    }

    #[test]
    fn one_unit_alternates_between_tenants_and_then_between_users() {
        let mut queue = create_queue(&["ax", "ax", "ax", "ay", "ay", "bz", "bz", "bz"]);
        let grants: Vec<_> = std::iter::from_fn(|| {
            let (key, waiter) = queue.grant_next(UNLIMITED)?;
            queue.release(&key);
            Some(waiter)
        })
        .collect();
        assert_eq!(grants, ["ax", "bz", "ay", "bz", "ax", "bz", "ay", "ax"]);
    }

    #[test]
    fn a_user_with_one_waiter_keeps_as_many_units_as_a_user_with_many() {
        let capacity = Capacity { total: 2, ..UNLIMITED };
        let mut queue = create_queue(&["ax", "ax", "ax", "ay"]);
        let mut holders: Vec<_> = std::iter::from_fn(|| queue.grant_next(capacity)).collect();
        for _ in 0..10 {
            let (key, waiter) = holders.remove(0);
            queue.push(&key, waiter);
            queue.release(&key);
            holders.extend(queue.grant_next(capacity));
            assert_eq!(holders.iter().filter(|(_, waiter)| *waiter == "ay").count(), 1);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn every_waiter_is_granted_within_the_capacity(
            waiters in prop::collection::vec(prop::sample::select(&["ax", "ay", "az", "bx", "by", "cx"]), 0..40),
            (total, per_tenant, per_user) in (1..6_usize, 1..4_usize, 1..3_usize),
            release_index: prop::sample::Index,
        ) {
            let mut queue = create_queue(&waiters);
            let mut holders: Vec<UserKey> = Vec::new();
            for _ in &waiters {
                while let Some((key, _)) = queue.grant_next(Capacity { total, per_tenant, per_user }) {
                    prop_assert!(holders.len() < total);
                    prop_assert!(holders.iter().filter(|holder| holder.tenant == key.tenant).count() < per_tenant);
                    prop_assert!(holders.iter().filter(|holder| **holder == key).count() < per_user);
                    holders.push(key);
                }
                queue.release(&holders.remove(release_index.index(holders.len())));
            }
            prop_assert!(queue.tenants.is_empty() && queue.held_count() == 0);
        }
    }
}
