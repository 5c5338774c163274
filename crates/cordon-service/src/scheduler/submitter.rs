//! Whom the current task's work is charged to, and how its jobs run.

use cordon_core::{Caller, Name};

/// The unit of fairness. All tokens of one user share a key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct UserKey {
    pub tenant: Name,
    /// `None` for the tenant's apps and its background work.
    pub user: Option<Name>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum JobMode {
    /// Something waits for the result, so admission has a timeout.
    #[default]
    Inline,
    /// Like `Inline`, and interrupted if it has more than a short text to embed.
    Bounded,
    /// Work from the outbox. It waits for admission without a timeout, and apart from the other modes.
    Queued,
}

tokio::task_local! {
    static CURRENT_USER: UserKey;
    static CURRENT_MODE: JobMode;
}

impl UserKey {
    /// The current task's key if it belongs to `tenant`, and otherwise that of the tenant's background work.
    pub fn get_current(tenant: &Name) -> Self {
        let current = CURRENT_USER.try_with(Self::clone).ok().filter(|key| key.tenant == *tenant);
        current.unwrap_or_else(|| Self { tenant: tenant.clone(), user: None })
    }

    /// Charges the work of `future` to this key.
    pub fn scope<F: Future>(self, future: F) -> impl Future<Output = F::Output> {
        CURRENT_USER.scope(self, future)
    }
}

impl From<&Caller> for UserKey {
    fn from(caller: &Caller) -> Self {
        Self { tenant: caller.tenant.clone(), user: caller.user().cloned() }
    }
}

impl JobMode {
    pub(super) fn get_current() -> Self {
        CURRENT_MODE.try_with(|mode| *mode).unwrap_or_default()
    }

    /// Runs the jobs of `future` in this mode.
    pub fn scope<F: Future>(self, future: F) -> impl Future<Output = F::Output> {
        CURRENT_MODE.scope(self, future)
    }
}

#[cfg(test)]
impl UserKey {
    pub fn from_names(tenant: &str, user: &str) -> Self {
        Self { tenant: tenant.parse().unwrap(), user: user.parse().ok() }
    }
}
