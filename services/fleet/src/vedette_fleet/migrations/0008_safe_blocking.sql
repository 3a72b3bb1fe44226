-- What an agent says of its host. `host_digest` lets a heartbeat that says the same skip it all.
-- `origin` is the agent whose identity this one was copied from.
ALTER TABLE agents
    ADD host_digest text,
    ADD addresses text[] NOT NULL DEFAULT '{}',
    ADD never_block text[] NOT NULL DEFAULT '{}',
    ADD vouches boolean NOT NULL DEFAULT true,
    ADD enforcing boolean,
    ADD enforcement_error text,
    ADD watching boolean,
    ADD watch_error text,
    ADD problems text[] NOT NULL DEFAULT '{}',
    ADD run bigint NOT NULL DEFAULT 0,
    ADD instance text,
    ADD beat bigint NOT NULL DEFAULT 0,
    ADD nonce text,
    ADD replaced_instance text,
    ADD twin_instance text,
    ADD origin text COLLATE "C";
CREATE INDEX ON agents (origin) WHERE origin IS NOT NULL;
DROP INDEX agents_ip_idx, agents_connects_from_idx;

-- Set for an agent that a person removed, so that it can be told not to come back.
ALTER TABLE removed_agents ADD key_hash text;
CREATE INDEX ON removed_agents (key_hash) WHERE key_hash IS NOT NULL;

-- Addresses that hosts have, never block, or had a sign-in from. What has ended keeps its row,
-- for deltas. A change has no `version_at` until it is published to the agents.
CREATE TABLE spared (
    agent_id text COLLATE "C",
    kind text,
    value text COLLATE "C",
    org_id text NOT NULL,
    net inet NOT NULL,
    until timestamptz,
    ended_at timestamptz,
    version_at timestamptz,
    PRIMARY KEY (agent_id, kind, value)
);
CREATE INDEX ON spared USING gist (net inet_ops) WHERE ended_at IS NULL;
CREATE INDEX ON spared (org_id, version_at);
CREATE INDEX ON spared (org_id) WHERE version_at IS NULL;
CREATE INDEX ON spared (until) WHERE until IS NOT NULL AND ended_at IS NULL;
CREATE INDEX ON spared (ended_at) WHERE ended_at IS NOT NULL;
INSERT INTO spared SELECT DISTINCT id, 'own', address, org_id, address::inet
FROM agents, unnest(ARRAY[ip, connects_from]) address
WHERE address ~ '^[0-9a-f.:]+$' AND address !~ '^(127\.|::1$)';

-- The own and known addresses that intel lists. They are cut out of the organisation's lists.
CREATE TABLE holes (org_id text, value text COLLATE "C", PRIMARY KEY (org_id, value));

-- An id is that of an event in the same place of its batch.
CREATE TABLE sign_ins (
    id text COLLATE "C" PRIMARY KEY,
    org_id text COLLATE "C" NOT NULL,
    agent_id text COLLATE "C" NOT NULL,
    hostname text NOT NULL,
    address text COLLATE "C" NOT NULL,
    username text NOT NULL,
    service text,
    timestamp timestamptz NOT NULL,
    event_id text,
    suspicious boolean NOT NULL
);
CREATE INDEX ON sign_ins (address, org_id, username, timestamp);
CREATE UNIQUE INDEX ON sign_ins (agent_id, event_id) WHERE event_id IS NOT NULL;
CREATE INDEX ON sign_ins (timestamp);

-- Addresses that have made enough attempts for their lesser events to be shared with intel.
CREATE TABLE attacks (
    org_id text,
    address text COLLATE "C",
    began timestamptz NOT NULL,
    last_at timestamptz NOT NULL,
    PRIMARY KEY (org_id, address)
);
CREATE INDEX ON attacks (last_at);

-- The latest time that a person unblocked an address. `evidence` and `sources` are intel's answer.
CREATE TABLE unblockings (
    org_id text,
    value text COLLATE "C",
    at timestamptz NOT NULL,
    created_by text NOT NULL,
    version_at timestamptz NOT NULL,
    evidence int,
    sources text[] NOT NULL DEFAULT '{}',
    PRIMARY KEY (org_id, value)
);
CREATE INDEX ON unblockings (org_id, at);
CREATE INDEX ON unblockings (at);

-- The events that no unblocking has followed. A log's times may be whole seconds, hence the margin.
CREATE VIEW standing_threats AS
SELECT id, org_id, agent_id, type, severity, confidence, timestamp, received_at, attacker,
    details->>'user' AS username,
    CASE WHEN jsonb_typeof(details->'attempts') = 'number'
        THEN greatest((details->>'attempts')::numeric, 1) ELSE 1 END AS attempts
FROM threats
WHERE NOT EXISTS (
        SELECT FROM unblockings WHERE org_id = threats.org_id COLLATE "default"
            AND value = threats.attacker
            AND (at > threats.received_at OR at > threats.timestamp + '1 s') OFFSET 0);

-- Those that still count against their attacker: not the failures that a success has cleared.
CREATE VIEW counted_threats AS
SELECT * FROM standing_threats event
WHERE NOT (type = 'brute_force' AND EXISTS (
    SELECT FROM sign_ins WHERE address = event.attacker AND org_id = event.org_id
        AND username = event.username AND NOT suspicious
        AND (timestamp, id) > (event.timestamp, event.id)));

ALTER TABLE blocks
    ADD scope text NOT NULL DEFAULT 'fleet', ADD hostname text, ADD policy_version text;
DROP INDEX blocks_org_id_value_idx;
CREATE UNIQUE INDEX ON blocks (org_id, value) WHERE status = 'active' AND scope = 'fleet';
CREATE INDEX ON blocks (agent_id) WHERE status = 'active' AND scope = 'host';

-- An entry from intel is `pending` until the blocks that it covers have been lifted.
ALTER TABLE allowlist
    ADD source text NOT NULL DEFAULT 'fleet', ADD pending boolean NOT NULL DEFAULT false;
DROP INDEX allowlist_org_id_md5_idx;
CREATE UNIQUE INDEX ON allowlist (org_id, md5(value), source);
CREATE INDEX ON allowlist (org_id) WHERE pending;

ALTER TABLE policies ADD withdrawn_at timestamptz;

-- `net` is the value again, if it is a range.
ALTER TABLE entries ADD net inet;
UPDATE entries SET net = value::inet WHERE type = 'ip' AND strpos(value, '/') > 0;
DROP INDEX entries_id_idx1;
CREATE INDEX ON entries USING gist (net inet_ops) WHERE net IS NOT NULL;

-- The indicators that events mention, by where they lie, so that a range or a domain finds them.
-- `name` is a dot and the host's name, reversed. It covers the batches up to `matched.receipt`.
CREATE TABLE mentioned (
    id text COLLATE "C" PRIMARY KEY,
    value text COLLATE "C",
    address inet,
    name text COLLATE "C",
    seen_at timestamptz NOT NULL
);
CREATE INDEX ON mentioned USING gist (address inet_ops) WHERE address IS NOT NULL;
CREATE INDEX ON mentioned (name) WHERE name IS NOT NULL;
CREATE INDEX ON mentioned (seen_at);
CREATE TABLE matched (receipt bigint NOT NULL);
INSERT INTO matched VALUES (0);
ALTER TABLE exposures ADD outdated boolean NOT NULL DEFAULT false;
CREATE INDEX ON exposures (org_id) WHERE outdated;

-- An unknown position brings a snapshot, with intel's allowlist and listed URLs.
UPDATE positions SET seq = -1, id = '' WHERE owner = 'intel' AND seq > 0;
