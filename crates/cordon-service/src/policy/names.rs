//! A name such as `project` or `thread` in which a rule finds something is refused at a write, and masked whole if the
//! rule is newer than the write.

use cordon_classify::{Classifier, Options, TenantRules};
use cordon_core::{ApiError, Name, Text};

use crate::error::Result;

pub(crate) fn is_protected_name(name: &Name, tenant: Option<&TenantRules>) -> bool {
    let classifier = Classifier::rules_only();
    let options = Options { tenant, ..Options::default() };
    let Ok(classified) = classifier.classify(&Text::from_content(name.to_string()), &options) else { return true };
    classified.findings.iter().any(|finding| finding.is_masked() && !finding.category.is_value())
        || classifier.contains_value(name)
}

pub(crate) fn check_name(field: &str, name: Option<&Name>, tenant: Option<&TenantRules>) -> Result<()> {
    if name.is_some_and(|name| is_protected_name(name, tenant)) { Err(protected_name_error(field)) } else { Ok(()) }
}

pub(crate) fn protected_name_error(field: &str) -> ApiError {
    ApiError::invalid(field, "is a name, and must not hold anything protected")
}
