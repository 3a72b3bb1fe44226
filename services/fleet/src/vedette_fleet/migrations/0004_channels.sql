-- A channel hears of the log's entries after `after_seq`. `busy_until` is the lease of the one
-- attempt that may be under way, so that a slow receiver occupies a single sender.
CREATE TABLE channels (
    id text COLLATE "C" PRIMARY KEY,
    org_id text NOT NULL,
    name text NOT NULL,
    type text NOT NULL,
    target text NOT NULL,
    events text[] NOT NULL,
    created_at timestamptz NOT NULL,
    url text NOT NULL,
    secret text,
    after_seq bigint NOT NULL,
    busy_until timestamptz NOT NULL DEFAULT 'epoch',
    UNIQUE (org_id, name)
);

-- Both the queue and its log. Only a pending delivery has a `next_attempt_at`.
CREATE TABLE deliveries (
    id text COLLATE "C" PRIMARY KEY,
    channel_id text COLLATE "C" NOT NULL REFERENCES channels ON DELETE CASCADE,
    seq bigint NOT NULL,
    event text NOT NULL,
    body text NOT NULL,
    status text NOT NULL DEFAULT 'pending',
    attempts int NOT NULL DEFAULT 0,
    error text,
    created_at timestamptz NOT NULL,
    last_attempt_at timestamptz,
    next_attempt_at timestamptz,
    UNIQUE (channel_id, seq)
);
CREATE INDEX ON deliveries (next_attempt_at, seq) WHERE next_attempt_at IS NOT NULL;
CREATE INDEX ON deliveries (created_at);

INSERT INTO positions (owner, seq, id, at) SELECT 'channels', seq, id, at FROM log_head;

-- `above_until` is when the rule's count falls below its threshold, if no more events come.
CREATE TABLE alert_crossings (
    org_id text NOT NULL,
    rule text NOT NULL,
    above_until timestamptz NOT NULL,
    PRIMARY KEY (org_id, rule)
);
CREATE INDEX ON alert_crossings (above_until);
