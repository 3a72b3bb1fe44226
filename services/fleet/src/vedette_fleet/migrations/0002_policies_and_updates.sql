-- Policies are immutable. No organisation means every one.
CREATE TABLE policies (
    id text PRIMARY KEY,
    version int NOT NULL UNIQUE,
    org_id text,
    name text NOT NULL,
    description text,
    tags text[] NOT NULL,
    rules json NOT NULL,
    created_by text NOT NULL,
    created_at timestamptz NOT NULL
);
CREATE INDEX ON policies (org_id, version);

-- `seen_version` was the newest policy of all when the agent last fetched, and `unseen_changes`
-- counts what else it has yet to fetch. The last three are what the agent says that it runs.
ALTER TABLE agents
    ADD overrides json,
    ADD seen_version int NOT NULL DEFAULT 0,
    ADD unseen_changes int NOT NULL DEFAULT 0,
    ADD fetched_version int,
    ADD applied_at timestamptz,
    ADD confirmed_version text,
    ADD policy_error text,
    ADD bundle_version text;

-- When fleet was last seen running, and the recent times at which it was not.
CREATE TABLE uptime (seen_at timestamptz NOT NULL);
INSERT INTO uptime VALUES (now());
CREATE TABLE outages (began timestamptz NOT NULL, ended timestamptz NOT NULL);
CREATE INDEX ON outages (ended);

-- Batches of events in the order of their commits. An event's id begins with its batch.
CREATE TABLE receipts (
    number bigint PRIMARY KEY,
    batch text COLLATE "C" NOT NULL,
    org_id text NOT NULL,
    at timestamptz NOT NULL
);
CREATE INDEX ON receipts (org_id, number);
CREATE INDEX ON receipts (at);
CREATE TABLE receipt_head (number bigint NOT NULL);
INSERT INTO receipt_head VALUES (0);

-- Intel's listed indicators and rules. What has left keeps its row, for deltas.
CREATE TABLE entries (
    id text COLLATE "C" PRIMARY KEY,
    type text NOT NULL,
    value text NOT NULL,
    listed boolean NOT NULL,
    pieces text[],
    listing_at timestamptz NOT NULL
);
CREATE INDEX ON entries (listing_at);
CREATE INDEX ON entries (id) WHERE pieces IS NOT NULL;

CREATE TABLE rules (
    family text,
    id text COLLATE "C",
    name text NOT NULL,
    content text,
    added_at timestamptz NOT NULL,
    changed_at timestamptz NOT NULL,
    PRIMARY KEY (family, id)
);

-- A version is a time. No delta reaches back past `recut_at`.
CREATE TABLE bundle (
    at timestamptz NOT NULL,
    recut_at timestamptz NOT NULL,
    synced_at timestamptz,
    announced timestamptz NOT NULL,
    announced_at timestamptz NOT NULL
);
INSERT INTO bundle VALUES ('epoch', 'epoch', NULL, 'epoch', 'epoch');
CREATE TABLE versions (at timestamptz PRIMARY KEY);
INSERT INTO versions VALUES ('epoch');

CREATE TABLE campaigns (
    id text COLLATE "C" PRIMARY KEY,
    name text NOT NULL,
    last_activity timestamptz NOT NULL
);
CREATE TABLE members (
    campaign_id text COLLATE "C",
    indicator_id text COLLATE "C",
    PRIMARY KEY (campaign_id, indicator_id)
);
CREATE INDEX ON members (indicator_id);
