-- The outbox, the source of feed cursors and the stream's replay.
CREATE TABLE log (
    seq bigint PRIMARY KEY,
    id text NOT NULL,
    prev text NOT NULL,
    at timestamptz NOT NULL UNIQUE,
    type text NOT NULL,
    audience json,
    body json NOT NULL,
    size int NOT NULL
);

-- The log's last row. It outlives pruning, and its lock orders the commits.
CREATE TABLE log_head (seq bigint NOT NULL, id text NOT NULL, prev text, at timestamptz NOT NULL);
INSERT INTO log_head VALUES (0, '', NULL, 'epoch');

CREATE TABLE relay (published bigint NOT NULL);
INSERT INTO relay VALUES (0);

-- How far this service has applied each log that it follows.
CREATE TABLE positions (
    owner text PRIMARY KEY,
    seq bigint NOT NULL DEFAULT 0,
    id text NOT NULL DEFAULT '',
    at timestamptz NOT NULL DEFAULT 'epoch',
    missed_from timestamptz,
    missed_until timestamptz
);
INSERT INTO positions (owner) VALUES ('account'), ('fleet'), ('intel');

CREATE TABLE parked (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    owner text NOT NULL,
    type text NOT NULL,
    body json NOT NULL,
    error text NOT NULL,
    at timestamptz NOT NULL,
    retry boolean NOT NULL DEFAULT false
);

CREATE TABLE revisions (name text PRIMARY KEY, at timestamptz NOT NULL, sealed_until timestamptz);

CREATE TABLE counters (
    name text,
    key text,
    value bigint NOT NULL,
    most bigint CONSTRAINT within_its_cap CHECK (value <= most),  -- as the last change gave it
    PRIMARY KEY (name, key)
) WITH (fillfactor = 50);

CREATE UNLOGGED TABLE jobs (name text PRIMARY KEY, ran_at timestamptz NOT NULL);

CREATE UNLOGGED TABLE usage (
    key text,
    ends bigint,
    used bigint NOT NULL,
    PRIMARY KEY (ends, key)
);

-- `copied` marks rows that came from account, which its snapshot replaces.
CREATE TABLE organisations (
    id text PRIMARY KEY,
    name text NOT NULL,
    tier text NOT NULL,
    trusted boolean NOT NULL,
    share_intel boolean NOT NULL,
    machine_limit int,
    trial_ends_at timestamptz,
    members int NOT NULL DEFAULT 0,
    members_with_totp int NOT NULL DEFAULT 0,
    copied boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL DEFAULT now()
);
INSERT INTO organisations VALUES ('default', 'Default', 'enterprise', true, true);

CREATE TABLE credentials (
    id text PRIMARY KEY,
    hash text NOT NULL UNIQUE,
    kind text NOT NULL,
    org_id text NOT NULL,
    role text NOT NULL,
    name text NOT NULL,
    hint text NOT NULL,
    created_at timestamptz NOT NULL,
    user_id text,
    rate_limit int,
    expires_at timestamptz,
    copied boolean NOT NULL
);
CREATE INDEX ON credentials (org_id) WHERE kind = 'key';
CREATE INDEX ON credentials (user_id) WHERE user_id IS NOT NULL;
CREATE INDEX ON credentials (expires_at) WHERE expires_at IS NOT NULL;

-- `tally` names a minute of one key's reads, which share an entry.
CREATE TABLE audit (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at timestamptz NOT NULL,
    org_id text NOT NULL,
    action text NOT NULL,
    resource text NOT NULL,
    details text NOT NULL,
    api_key text NOT NULL,
    actor text,
    ip text NOT NULL,
    count int NOT NULL DEFAULT 1,
    tally text
);
CREATE INDEX ON audit (at, id);
CREATE INDEX ON audit (org_id, at, id);
CREATE UNIQUE INDEX ON audit (tally) WHERE tally IS NOT NULL;

CREATE TABLE idempotency (
    credential_id text,
    key text,
    digest bytea NOT NULL,
    result json,
    at timestamptz NOT NULL,
    PRIMARY KEY (credential_id, key)
);
CREATE INDEX ON idempotency (at);
