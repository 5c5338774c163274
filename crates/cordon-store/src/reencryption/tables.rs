//! Every column that depends on the keys. A test fails if the schema has a `BYTEA` column that is not here.

pub(super) struct Table {
    pub name: &'static str,
    /// The columns of a unique index, none of them nullable.
    pub key: &'static [&'static str],
    pub sealed: &'static [SealedColumn],
    pub digests: &'static [&'static str],
    /// An expression over the row `t` for the id of the audience whose key seals it. `None` for the store's key.
    pub audience_id: Option<&'static str>,
    /// Whether a statement copies sealed values or digests into it from another table, which must precede it.
    pub receives_copies: bool,
}

/// A column's name, and the arguments of `seal`: the purpose, and the columns that make up the context.
pub(super) struct SealedColumn(pub &'static str, pub &'static str, pub &'static [&'static str]);

const AUDIENCE_OF_MEMORY: Option<&str> = Some("(SELECT m.audience_id FROM memories m WHERE m.id = t.memory_id)");

/// In the order of re-encryption.
pub(super) const TABLES: &[Table] = &[
    Table::new("tokens", &["id"]).with_digests(&["digest"]).with_sealed(&[SealedColumn(
        "sealed_project",
        "token project",
        &["id"],
    )]),
    Table::new("sign_ins", &["digest"]).with_digests(&["digest", "token_digest"]).with_copies(),
    Table::new("tenants", &["name"]).with_sealed(&[SealedColumn("sealed_policy", "policy", &["name"])]),
    Table::new("replaced_policies", &["tenant", "revision"])
        .with_sealed(&[SealedColumn("sealed_policy", "policy", &["tenant"])])
        .with_copies(),
    Table::new("users", &["tenant", "name"]).with_sealed(&[SealedColumn(
        "sealed_policy",
        "personal policy",
        &["tenant", "name"],
    )]),
    Table::new("identity_providers", &["id"]).with_digests(&["issuer_digest"]).with_sealed(&[SealedColumn(
        "sealed_settings",
        "identity provider",
        &["tenant"],
    )]),
    Table::new("providers", &["tenant", "name"]).with_sealed(&[SealedColumn(
        "sealed_settings",
        "provider",
        &["tenant", "name"],
    )]),
    Table::new("connections", &["id"]).with_sealed(&[SealedColumn(
        "sealed_grant",
        "grant",
        &["tenant", "user_name", "provider"],
    )]),
    Table::new("connection_attempts", &["state_digest"]).with_digests(&["state_digest"]).with_sealed(&[SealedColumn(
        "sealed_verifier",
        "verifier",
        &["state_digest"],
    )]),
    Table::new("webhooks", &["tenant"]).with_sealed(&[SealedColumn("sealed_settings", "webhook", &["tenant"])]),
    Table::new("audit_checks", &["tenant"]).with_sealed(&[SealedColumn("sealed_result", "audit check", &["tenant"])]),
    Table::new("audiences", &["id"]).with_sealed(&[SealedColumn("sealed_key", "audience key", &["tenant", "id"])]),
    Table::new("memories", &["id"])
        .with_digests(&["project_digest", "idempotency_digest", "body_digest"])
        .with_audience(Some("t.audience_id"))
        .with_sealed(&[SealedColumn("sealed_details", "details", &["id"])]),
    Table::new("tombstones", &["memory_id"]).with_digests(&["idempotency_digest"]).with_copies(),
    Table::new("feed", &["memory_id"]).with_digests(&["project_digest"]),
    Table::new("tags", &["memory_id", "digest"]).with_digests(&["digest"]),
    Table::new("originals", &["memory_id"]).with_audience(AUDIENCE_OF_MEMORY).with_sealed(&[SealedColumn(
        "sealed_original",
        "original",
        &["memory_id"],
    )]),
    Table::new("projections", &["memory_id"]).with_audience(AUDIENCE_OF_MEMORY).with_sealed(&[
        SealedColumn("sealed_projection", "projection", &["memory_id"]),
        SealedColumn("sealed_vectors", "vectors", &["memory_id"]),
    ]),
    Table::new("requests", &["id"])
        .with_digests(&["handle_digest"])
        .with_audience(AUDIENCE_OF_MEMORY)
        .with_sealed(&[SealedColumn("sealed_file", "request", &["id"])]),
    Table::new("publications", &["id"]).with_audience(AUDIENCE_OF_MEMORY).with_sealed(&[SealedColumn(
        "sealed_reasons",
        "publication",
        &["id"],
    )]),
];

impl Table {
    const fn new(name: &'static str, key: &'static [&'static str]) -> Self {
        Self { name, key, sealed: &[], digests: &[], audience_id: None, receives_copies: false }
    }

    const fn with_sealed(self, sealed: &'static [SealedColumn]) -> Self {
        Self { sealed, ..self }
    }

    const fn with_digests(self, digests: &'static [&'static str]) -> Self {
        Self { digests, ..self }
    }

    const fn with_audience(self, audience_id: Option<&'static str>) -> Self {
        Self { audience_id, ..self }
    }

    const fn with_copies(self) -> Self {
        Self { receives_copies: true, ..self }
    }

    /// The columns that re-encryption writes.
    pub fn list_rewritten_columns(&self) -> impl Iterator<Item = &'static str> {
        self.digests.iter().copied().chain(self.sealed.iter().map(|SealedColumn(name, ..)| *name))
    }
}
