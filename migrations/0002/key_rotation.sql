-- Set shortly before a key rotation commits. Processes then check the keys after every query.
ALTER TABLE store ADD COLUMN rotation_started_at BIGINT;
-- The path of the master key after the latest rotation, where running processes also look for it.
ALTER TABLE store ADD COLUMN key_file TEXT;

-- How far each table is re-encrypted. Empty unless the store has retired keys.
CREATE TABLE reencryption (
    table_name TEXT PRIMARY KEY,
    -- The primary key of the last row that is done.
    last_key BYTEA,
    done_count BIGINT NOT NULL,
    total_count BIGINT NOT NULL,
    finished BOOLEAN NOT NULL
);
