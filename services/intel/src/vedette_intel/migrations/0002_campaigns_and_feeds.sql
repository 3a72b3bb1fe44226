CREATE INDEX ON indicators (last_seen) WHERE sightings >= 5 AND corroborated;
CREATE INDEX ON indicators (updated_at) WHERE NOT corroborated;

-- The other end need not be an indicator: a URL's host is not.
CREATE TABLE relations (
    indicator_id text COLLATE "C",
    relation text,
    other_id text COLLATE "C",
    type text NOT NULL,
    value text NOT NULL,
    PRIMARY KEY (indicator_id, relation, other_id)
);

-- The allowlist (kind 'allow') and the pins.
CREATE TABLE overrides (
    id text PRIMARY KEY,
    kind text NOT NULL,
    type text NOT NULL,
    value text NOT NULL,
    indicator_id text NOT NULL,
    reason text NOT NULL,
    org_id text NOT NULL,
    created_by text NOT NULL,
    created_at timestamptz NOT NULL,
    expires_at timestamptz,
    UNIQUE (kind, indicator_id, org_id)
);
CREATE INDEX ON overrides (expires_at) WHERE expires_at IS NOT NULL;

-- Which built-in protection the indicators were judged by, and how far a new judging has come.
CREATE TABLE protection_review (fingerprint text NOT NULL, after_id text);
INSERT INTO protection_review VALUES ('', NULL);

-- The log, folded to the latest change of each indicator. `listing_at` is when it last entered
-- or left the lists.
CREATE TABLE changes (
    id text COLLATE "C" PRIMARY KEY,
    type text NOT NULL,
    at timestamptz NOT NULL,
    listing_at timestamptz
);
CREATE INDEX ON changes (at, id);
CREATE INDEX ON changes (listing_at) WHERE listing_at IS NOT NULL;

-- How far the log is folded, when an agent's update last changed, and when a range's cut did.
CREATE TABLE folded (
    seq bigint NOT NULL,
    id text NOT NULL,
    at timestamptz NOT NULL,
    bundle_at timestamptz NOT NULL,
    recut_at timestamptz NOT NULL
);
INSERT INTO folded SELECT 0, '', 'epoch', date_trunc('milliseconds', now()), 'epoch';

-- A deleted rule keeps its row, without content. The last two times are the log's.
CREATE TABLE rules (
    family text,
    id text COLLATE "C",
    name text NOT NULL,
    content text,
    sha256 text,
    updated_at timestamptz NOT NULL,
    added_at timestamptz,
    changed_at timestamptz,
    PRIMARY KEY (family, id)
);

-- A found campaign is named by its traits, until someone renames it.
CREATE TABLE campaigns (
    id text COLLATE "C" PRIMARY KEY,
    number bigint GENERATED ALWAYS AS IDENTITY,
    origin text NOT NULL,
    name text NOT NULL,
    renamed boolean NOT NULL,
    description text,
    severity text NOT NULL,
    last_activity timestamptz NOT NULL,
    members bigint NOT NULL,
    attackers bigint NOT NULL,
    facts jsonb NOT NULL
);
CREATE INDEX ON campaigns (last_activity, id);

-- Case-folded names, and the ids of campaigns that were merged into another.
CREATE TABLE campaign_aliases (
    alias text PRIMARY KEY,
    campaign_id text COLLATE "C" NOT NULL REFERENCES campaigns ON DELETE CASCADE
);
CREATE INDEX ON campaign_aliases (campaign_id);

CREATE TABLE members (
    campaign_id text COLLATE "C",
    indicator_id text COLLATE "C",
    type text NOT NULL,
    joined_at timestamptz NOT NULL,
    PRIMARY KEY (campaign_id, indicator_id)
);
CREATE INDEX ON members (indicator_id);

CREATE TABLE traits (
    id text COLLATE "C" PRIMARY KEY,
    kind text NOT NULL,
    value text NOT NULL,
    sample text,
    sample_org text NOT NULL,
    attackers int NOT NULL,
    campaign_id text COLLATE "C",
    facts jsonb NOT NULL
);
CREATE INDEX ON traits (campaign_id) WHERE campaign_id IS NOT NULL;

-- Who showed a trait. Rows with one attacker and `visit` were shown in one session.
CREATE TABLE showings (
    trait_id text COLLATE "C",
    attacker_id text COLLATE "C",
    visit text COLLATE "C",
    reporter text COLLATE "C",
    at timestamptz NOT NULL,
    PRIMARY KEY (trait_id, attacker_id, visit, reporter)
);
CREATE INDEX ON showings (attacker_id);

CREATE INDEX ON indicators (id) WHERE pieces IS NOT NULL;
CREATE VIEW bundle_entries AS
SELECT indicators.type, value, listed, pieces, listing_at FROM indicators LEFT JOIN changes USING (id);
