-- A person's reply check reads the versions that they wrote and that a correction replaced.
CREATE INDEX memories_replaced_of_owner ON memories (tenant, owner, id) WHERE replaced_by IS NOT NULL;
