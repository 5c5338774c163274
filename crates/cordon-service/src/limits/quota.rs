//! A limit that tenants share.
//!
//! A tenant may hold at most as much as remains free. So a single tenant gets half of the limit, two get a third each,
//! and a new tenant always finds free capacity. Towards a user who holds little, the tenant's heaviest user does not
//! count, so one user's overload rejects no colleague.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use cordon_core::Name;

use crate::{
    error::{Result, unavailable_error},
    scheduler::UserKey,
};

/// A tenant may always hold `limit / GUARANTEED_SHARE_DIVISOR`, however far other tenants have exceeded the limit. A
/// user who holds no more than that is light.
const GUARANTEED_SHARE_DIVISOR: isize = 64;

pub(super) struct TenantQuota {
    /// The value of the `limit` label of `cordon_shed_calls`.
    name: &'static str,
    limit: isize,
    usage: Mutex<Usage>,
}

#[derive(Default)]
struct Usage {
    total: isize,
    by_tenant: HashMap<Name, TenantUsage>,
}

#[derive(Default)]
struct TenantUsage {
    total: isize,
    by_user: HashMap<Option<Name>, isize>,
}

/// An amount charged to a tenant's quota, and released on drop.
pub struct QuotaPermit {
    quota: Arc<TenantQuota>,
    key: UserKey,
    amount: isize,
}

impl TenantQuota {
    pub fn new(name: &'static str, limit: usize) -> Arc<Self> {
        Arc::new(Self { name, limit: limit.try_into().unwrap_or(isize::MAX), usage: Mutex::default() })
    }

    pub fn try_acquire(self: &Arc<Self>, key: &UserKey, amount: usize) -> Result<QuotaPermit> {
        let amount = amount.cast_signed();
        let mut usage = self.lock_usage();
        let guaranteed_share = self.limit / GUARANTEED_SHARE_DIVISOR;
        let tenant_limit = self.limit.saturating_sub(usage.total).max(guaranteed_share);
        let no_usage = TenantUsage::default();
        let TenantUsage { total, by_user } = usage.by_tenant.get(&key.tenant).unwrap_or(&no_usage);
        let is_light_user = by_user.get(&key.user).unwrap_or(&0) + amount <= guaranteed_share.max(1);
        let get_heaviest_usage = || by_user.values().max().unwrap_or(&0);
        if total + amount > tenant_limit && !(is_light_user && total - get_heaviest_usage() + amount <= tenant_limit) {
            metrics::counter!("cordon_shed_calls", "limit" => self.name).increment(1);
            let detail = format!("The server is busy: the tenant has reached its share of the `{}` limit.", self.name);
            return Err(unavailable_error(&detail));
        }
        Ok(self.create_permit(&mut usage, key, amount))
    }

    /// Releases one unit that `key` holds, until the returned permit is dropped.
    pub fn release_temporarily(self: &Arc<Self>, key: &UserKey) -> QuotaPermit {
        self.create_permit(&mut self.lock_usage(), key, -1)
    }

    fn create_permit(self: &Arc<Self>, usage: &mut Usage, key: &UserKey, amount: isize) -> QuotaPermit {
        usage.add(key, amount);
        QuotaPermit { quota: self.clone(), key: key.clone(), amount }
    }

    fn lock_usage(&self) -> MutexGuard<'_, Usage> {
        self.usage.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Usage {
    fn add(&mut self, key: &UserKey, amount: isize) {
        self.total += amount;
        let tenant_usage = self.by_tenant.entry(key.tenant.clone()).or_default();
        tenant_usage.total += amount;
        let user_usage = tenant_usage.by_user.entry(key.user.clone()).or_default();
        *user_usage += amount;
        if *user_usage == 0 {
            tenant_usage.by_user.remove(&key.user);
        }
        if tenant_usage.by_user.is_empty() {
            self.by_tenant.remove(&key.tenant);
        }
    }
}

impl QuotaPermit {
    /// Charges a further `amount` to the same tenant, even if that exceeds the limit.
    pub(super) fn force_acquire(&self, amount: usize) -> Self {
        self.quota.create_permit(&mut self.quota.lock_usage(), &self.key, amount.cast_signed())
    }
}

impl Drop for QuotaPermit {
    fn drop(&mut self) {
        self.quota.lock_usage().add(&self.key, -self.amount);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn acquire_all(quota: &Arc<TenantQuota>, tenant: &str) -> Vec<QuotaPermit> {
        std::iter::from_fn(|| quota.try_acquire(&UserKey::from_names(tenant, "alice"), 1).ok()).collect()
    }

    #[test]
    fn each_tenant_gets_half_of_free_capacity_and_drop_releases_it() {
        let quota = TenantQuota::new("calls", 64);
        let permits = ["a", "b", "c"].map(|tenant| acquire_all(&quota, tenant));
        assert_eq!(permits.each_ref().map(Vec::len), [32, 16, 8]);
        drop(permits);
        assert!(quota.lock_usage().by_tenant.is_empty());
        assert_eq!(acquire_all(&quota, "c").len(), 32);
    }

    #[test]
    fn exceeding_the_limit_blocks_only_that_tenant() {
        let quota = TenantQuota::new("body_bytes", 640);
        let _response_permit = quota.try_acquire(&UserKey::from_names("a", "alice"), 1).unwrap().force_acquire(5000);
        assert_eq!(["a", "b"].map(|tenant| acquire_all(&quota, tenant).len()), [0, 10]);
    }

    #[test]
    fn a_heavy_user_rejects_no_light_colleague_and_light_users_leave_room_for_other_tenants() {
        let quota = TenantQuota::new("calls", 64);
        let heavy_permits = acquire_all(&quota, "a");
        let acquire_as_user = |index| quota.try_acquire(&UserKey::from_names("a", &format!("user{index}")), 1).ok();
        let light_permits: Vec<_> = (0..100).filter_map(acquire_as_user).collect();
        assert_eq!([heavy_permits.len(), light_permits.len(), acquire_all(&quota, "b").len()], [32, 16, 8]);
    }
}
