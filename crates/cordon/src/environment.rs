//! Reads settings from environment variables.

/// Returns the value of the variable `name`. A blank value counts as unset.
pub fn read_env_var(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}
