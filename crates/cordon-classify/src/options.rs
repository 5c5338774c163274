//! The per-record options of a classification.

use cordon_core::{Category, Finding};

use crate::dismissals::Dismissals;
use crate::tenant::TenantRules;

/// Controls how one record is masked. The default masks every category and names no topic.
#[derive(Default, Clone)]
pub struct Options<'a> {
    /// Writes `[health:3]` in place of `[withheld:3]`.
    pub name_topics: bool,
    /// Categories that stay in the text, as `Shown` findings. A sentence needs all of its topics listed, and
    /// credentials are always masked.
    pub shown: &'a [Category],
    /// Withholds every sentence and tag. Values inside them remain separate findings.
    pub protect: bool,
    pub tenant: Option<&'a TenantRules>,
    /// The tenant's rules when the record was written. Text shows only if both these and `tenant` allow it.
    pub tenant_at_write: Option<&'a TenantRules>,
    /// An earlier classification of the same original. Its finding numbers, dismissals and pins are preserved.
    pub previous: &'a [Finding],
    /// Keeps the findings of `previous` that the classifier no longer detects. Policy decides their state.
    pub keep_previous: bool,
    /// The dismissals of the version that this record corrects.
    pub dismissals: Option<&'a Dismissals>,
    /// New findings are numbered above this value. Set it for a text that already contains placeholders.
    pub max_used_number: u32,
}

impl<'a> Options<'a> {
    /// `tenant_at_write` is first, so that a newer pattern cannot probe a sentence that it withholds.
    pub(crate) fn list_rules(&self) -> impl Iterator<Item = &'a TenantRules> + use<'a> {
        self.tenant_at_write.into_iter().chain(self.tenant)
    }
}
