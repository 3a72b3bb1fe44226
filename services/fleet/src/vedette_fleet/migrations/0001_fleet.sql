-- An agent's credential has the agent's id. No index covers what a steady heartbeat changes,
-- so it rewrites the row in place.
CREATE TABLE agents (
    id text COLLATE "C" PRIMARY KEY,
    org_id text NOT NULL,
    hostname text NOT NULL,
    os text NOT NULL,
    version text NOT NULL,
    ip text NOT NULL,
    connects_from text NOT NULL,
    tags text[] NOT NULL,
    status text NOT NULL,
    registered_at timestamptz NOT NULL,
    last_heartbeat timestamptz,
    cpu float8,
    memory float8,
    uptime float8,
    key_salt bytea
) WITH (fillfactor = 60);
CREATE INDEX ON agents (org_id, registered_at, id);
CREATE INDEX ON agents (registered_at, id);
CREATE INDEX ON agents (ip);
CREATE INDEX ON agents (connects_from);
CREATE INDEX ON agents (status) WHERE status <> 'online';

-- So that intel can refuse them even after a snapshot.
CREATE TABLE removed_agents (id text COLLATE "C" PRIMARY KEY, org_id text NOT NULL);

-- `indicators` holds the ids of what the details mention besides the attacker. Most events have
-- none, and so spare the costliest index. An id begins with the time of receipt.
CREATE TABLE threats (
    id text COLLATE "C" PRIMARY KEY,
    org_id text COLLATE "C" NOT NULL,
    agent_id text COLLATE "C" NOT NULL,
    hostname text NOT NULL,
    type text NOT NULL,
    severity text NOT NULL,
    confidence float8,
    details jsonb NOT NULL,
    timestamp timestamptz NOT NULL,
    received_at timestamptz NOT NULL,
    sigma_rule_id text,
    event_id text,
    attacker text COLLATE "C",
    indicators text[] COLLATE "C"
);
CREATE INDEX ON threats (timestamp, id);
CREATE INDEX ON threats (org_id, timestamp, id);
CREATE INDEX ON threats (agent_id, timestamp);
CREATE UNIQUE INDEX ON threats (agent_id, event_id) WHERE event_id IS NOT NULL;
CREATE INDEX ON threats (attacker, org_id, timestamp) WHERE attacker IS NOT NULL;
-- An import probes this index once for each indicator, and each probe would read all of GIN's
-- list of pending entries.
CREATE INDEX ON threats USING gin (indicators) WITH (fastupdate = off) WHERE indicators IS NOT NULL;

-- A summary's tallies count the events from `since` on, in the batches up to `receipt`.
-- A crash empties both tables, and the next request counts afresh.
CREATE UNLOGGED TABLE summaries (
    name text PRIMARY KEY,
    since timestamptz NOT NULL,
    receipt bigint NOT NULL
);
CREATE UNLOGGED TABLE tallies (
    summary text COLLATE "C",
    facet text COLLATE "C",
    key text COLLATE "C",
    count bigint NOT NULL,
    PRIMARY KEY (key, facet, summary)
);
CREATE INDEX ON tallies (summary, facet, count DESC, key);
