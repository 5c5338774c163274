//! What a master key and a backup that was taken under it yield. It implements the stored format independently.

use std::{fs, path::Path};

use cordon_tests::aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use cordon_tests::base64::{Engine, prelude::BASE64_STANDARD};
use cordon_tests::*;

/// Each table, its sealed column, the purpose, and the columns of the context.
const SEALED_COLUMNS: [(&str, &str, &str, &str); 16] = [
    ("audiences", "sealed_key", "audience key", "tenant, id"),
    ("audit_checks", "sealed_result", "audit check", "tenant"),
    ("connection_attempts", "sealed_verifier", "verifier", "state_digest"),
    ("connections", "sealed_grant", "grant", "tenant, user_name, provider"),
    ("identity_providers", "sealed_settings", "identity provider", "tenant"),
    ("memories", "sealed_details", "details", "id"),
    ("originals", "sealed_original", "original", "memory_id"),
    ("projections", "sealed_projection", "projection", "memory_id"),
    ("projections", "sealed_vectors", "vectors", "memory_id"),
    ("providers", "sealed_settings", "provider", "tenant, name"),
    ("publications", "sealed_reasons", "publication", "id"),
    ("requests", "sealed_file", "request", "id"),
    ("tenants", "sealed_policy", "policy", "name"),
    ("tokens", "sealed_project", "token project", "id"),
    ("users", "sealed_policy", "personal policy", "tenant, name"),
    ("webhooks", "sealed_settings", "webhook", "tenant"),
];

type Key = [u8; 32];

/// The keys of a store that was never rotated.
pub struct RetiredKeys {
    digest: Key,
    audit: Key,
    wrapping: Key,
    audience_keys: Vec<Key>,
}

impl RetiredKeys {
    /// A backup holds the same rows.
    pub fn extract(deployment: &Deployment) -> Self {
        let master_key = BASE64_STANDARD.decode(fs::read_to_string(deployment.key_file()).unwrap().trim()).unwrap();
        let mut database = deployment.connect_database();
        let (sealed, context) = select_sealed(&mut database, "store", "sealed_keys", "id").remove(0);
        let bytes = open_value(&master_key.try_into().unwrap(), "store keys", &context, &sealed).unwrap();
        let [digest, audit, wrapping] = [0, 1, 2].map(|index| bytes.as_chunks().0[index]);
        let audience_keys = select_sealed(&mut database, "audiences", "sealed_key", "tenant, id")
            .iter()
            .map(|(sealed, context)| {
                open_value(&wrapping, "audience key", context, sealed).unwrap().try_into().unwrap()
            })
            .collect();
        Self { digest, audit, wrapping, audience_keys }
    }

    /// Every value of the sealed columns, and whether these keys open it.
    pub fn try_sealed_values(&self, database: &mut Database) -> Vec<(Vec<u8>, bool)> {
        let mut results = Vec::new();
        for (table, column, purpose, context_columns) in SEALED_COLUMNS {
            let values = select_sealed(database, table, column, context_columns);
            assert!(!values.is_empty(), "{table}.{column} has no value");
            for (sealed, context) in values {
                let mut keys = self.audience_keys.iter().chain([&self.wrapping]);
                let is_opened = keys.any(|key| open_value(key, purpose, &context, &sealed).is_some());
                results.push((sealed, is_opened));
            }
        }
        results
    }

    /// Whether the database confirms the tag, the project and the idempotency key of alice's memory with `suffix`.
    pub fn confirm_guesses(&self, database: &mut Database, tenant: &Tenant, suffix: &str) -> [bool; 3] {
        let dump = database.dump();
        // A prefix, so that a digest counts even if it is stored truncated.
        let is_stored = |digest: Key| dump.windows(16).any(|window| digest.starts_with(window));
        let confirm_name = |purpose: &str| {
            let name = format!("{purpose}-{suffix}");
            self.audience_keys.iter().any(|key| is_stored(compute_digest(key, purpose, &[&name])))
        };
        let key_parts = [&tenant.name, "alice", "", &format!("key-{suffix}")];
        let key_digest = compute_digest(&self.digest, "idempotency key", &key_parts);
        [confirm_name("tag"), confirm_name("project"), is_stored(key_digest)]
    }

    pub fn opens_index_segment(&self, segment_id: Uuid, sealed: &[u8]) -> bool {
        self.audience_keys.iter().any(|key| {
            let sealing_key = compute_digest(key, "index sealing", &[""; 0]);
            open_value(&sealing_key, "index entry", &[segment_id], sealed).is_some()
        })
    }

    /// Whether they open the backup's first frame, which follows the magic string, the header and its checksum.
    pub fn opens_backup(&self, file: &Path) -> bool {
        let bytes = fs::read(file).unwrap();
        let mut rest = &bytes[16..];
        let [header, _, frame] = [(); 3].map(|()| {
            let length = u32::from_le_bytes(rest.split_off(..4).unwrap().try_into().unwrap());
            rest.split_off(..length as usize).unwrap()
        });
        // The header starts with the store's id and the backup's, each after a length byte.
        open_value(&self.wrapping, "backup", &[&header[18..34], &[0; 8]], frame).is_some()
    }

    pub fn opens_url_value(&self, token_id: Uuid, sealed: &[u8]) -> bool {
        open_value(&self.wrapping, "console url", &[token_id], sealed).is_some()
    }

    /// Adds a copy of the tenant's first audit record to the inbox, with a new id and these keys' MAC.
    pub fn insert_audit_record(&self, database: &mut Database, tenant: &Tenant) {
        let (tenant, id) = (&tenant.name, Uuid::new_v4());
        let event =
            database.query_strings(&format!("SELECT event FROM audit WHERE tenant = '{tenant}' AND sequence = 1"));
        let mac =
            compute_digest(&self.audit, "line", &[&id.as_bytes()[..], tenant.as_bytes(), b"", event[0].as_bytes()]);
        let (id, mac) = (database.format_id_literal(id), database.format_blob_literal(&mac));
        database.execute(&format!(
            "INSERT INTO audit_inbox (id, tenant, event, mac) VALUES ({id}, '{tenant}', '{}', {mac})",
            event[0]
        ));
    }

    /// Cuts the tenant's chain after `sequence`, and gives it the head that these keys compute.
    pub fn truncate_audit_chain(&self, database: &mut Database, tenant: &Tenant, sequence: u64) {
        let of_tenant = format!("WHERE tenant = '{}'", tenant.name);
        let link =
            database.query_rows(&format!("SELECT link FROM audit {of_tenant} AND sequence = {sequence}")).remove(0);
        let seal = database.format_blob_literal(&compute_digest(&self.audit, "seal", &link));
        database.execute(&format!(
            "DELETE FROM audit {of_tenant} AND sequence > {sequence};
            DELETE FROM audit_memories {of_tenant} AND sequence > {sequence};
            UPDATE audit_heads SET sequence = {sequence}, seal = {seal} {of_tenant}"
        ));
    }
}

/// Each value of `column`, and its context.
fn select_sealed(database: &mut Database, table: &str, column: &str, context: &str) -> Vec<(Vec<u8>, Vec<Vec<u8>>)> {
    let rows = database.query_rows(&format!("SELECT {column}, {context} FROM {table} WHERE {column} IS NOT NULL"));
    // PostgreSQL returns an id as text.
    let decode_id = |cell: &Vec<u8>| match Uuid::try_parse_ascii(cell) {
        Ok(id) if cell.len() == 36 => id.as_bytes().to_vec(),
        _ => cell.clone(),
    };
    rows.iter().map(|row| (row[0].clone(), row[1..].iter().map(decode_id).collect())).collect()
}

fn compute_digest(key: &Key, purpose: &str, parts: &[impl AsRef<[u8]>]) -> Key {
    let mut hasher = blake3::Hasher::new_keyed(key);
    for part in [purpose.as_bytes()].into_iter().chain(parts.iter().map(AsRef::as_ref)) {
        hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
    }
    hasher.finalize().into()
}

fn open_value(key: &Key, purpose: &str, context: &[impl AsRef<[u8]>], sealed: &[u8]) -> Option<Vec<u8>> {
    let (ciphertext, nonce) = sealed.split_last_chunk::<NONCE_LEN>()?;
    let cipher = LessSafeKey::new(UnboundKey::new(&AES_256_GCM, &compute_digest(key, purpose, context)).unwrap());
    let mut buffer = ciphertext.to_vec();
    Some(cipher.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), &mut buffer).ok()?.to_vec())
}
