//! Fault injection for crash-recovery tests.

/// Aborts the process if `CORDON_CRASH_AT` equals `name`. Does nothing in release builds.
pub fn abort_if_crash_point(name: &str) {
    if cfg!(debug_assertions) && std::env::var("CORDON_CRASH_AT").is_ok_and(|selected| selected == name) {
        std::process::abort();
    }
}
