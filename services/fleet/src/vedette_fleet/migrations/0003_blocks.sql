-- `version_at` is the version of the agents' update that first carried the latest change.
CREATE TABLE blocks (
    id text PRIMARY KEY,
    org_id text NOT NULL,
    value text NOT NULL,
    status text NOT NULL,
    reason text NOT NULL,
    outcome text,
    agent_id text,
    created_by text NOT NULL,
    created_at timestamptz NOT NULL,
    expires_at timestamptz,
    ended_at timestamptz,
    version_at timestamptz
);
CREATE UNIQUE INDEX ON blocks (org_id, value) WHERE status = 'active';
CREATE INDEX ON blocks (expires_at) WHERE status = 'active';
CREATE INDEX ON blocks (org_id, value, created_at);
CREATE INDEX ON blocks (org_id, version_at);
CREATE INDEX ON blocks (created_at, id);
CREATE INDEX ON blocks (org_id, created_at, id);
CREATE INDEX ON blocks (agent_id, created_at);
CREATE INDEX ON blocks (ended_at);

CREATE TABLE allowlist (
    id text PRIMARY KEY,
    org_id text NOT NULL,
    value text NOT NULL,
    type text NOT NULL,
    reason text NOT NULL,
    created_by text NOT NULL,
    created_at timestamptz NOT NULL,
    expires_at timestamptz,
    version_at timestamptz NOT NULL
);
CREATE UNIQUE INDEX ON allowlist (org_id, md5(value));
CREATE INDEX ON allowlist (expires_at);

-- An organisation's version is the later of intel's and its own. All come from `bundle.last`.
CREATE TABLE org_bundles (org_id text PRIMARY KEY, at timestamptz NOT NULL, recut_at timestamptz);
ALTER TABLE bundle ADD last timestamptz NOT NULL DEFAULT 'epoch';
UPDATE bundle SET last = at;
ALTER TABLE agents ADD bundle_at timestamptz;
CREATE INDEX ON entries (id) WHERE type = 'ip' AND strpos(value, '/') > 0;
