-- `tlp` is a marking's rank, and `ends_at` when a claim on the record next runs out.
ALTER TABLE indicators ADD claimed boolean NOT NULL DEFAULT false, ADD ends_at timestamptz,
    ADD tlp smallint NOT NULL DEFAULT 0;

CREATE TABLE imports (
    id text PRIMARY KEY,
    org_id text NOT NULL,
    name text NOT NULL,
    source text NOT NULL,
    tlp smallint NOT NULL,
    reporter text NOT NULL,
    created_by text NOT NULL,
    created_at timestamptz NOT NULL,
    updated_at timestamptz NOT NULL,
    "values" bigint NOT NULL DEFAULT 0,
    new bigint NOT NULL DEFAULT 0,
    UNIQUE (reporter, name)
);

-- What each import and subscription says of a value, and all that is marked. See claim.py.
CREATE TABLE claims (
    indicator_id text COLLATE "C",
    origin text COLLATE "C",
    object text COLLATE "C",
    tlp smallint,
    org_id text NOT NULL,
    reporter text COLLATE "C" NOT NULL,
    trust text NOT NULL,
    source text NOT NULL,
    level float8,
    at timestamptz NOT NULL,
    first_seen timestamptz NOT NULL,
    until timestamptz,
    modified timestamptz,
    severity text NOT NULL,
    categories text[] NOT NULL,
    campaigns text[],
    metadata jsonb NOT NULL,
    country text,
    sightings int NOT NULL,
    seen_at timestamptz NOT NULL,
    added_at timestamptz NOT NULL,
    noted boolean NOT NULL,
    retracted boolean NOT NULL,
    superseded boolean NOT NULL,
    PRIMARY KEY (indicator_id, origin, object, tlp)
);
CREATE INDEX ON claims (origin, indicator_id);
CREATE INDEX ON claims (object) WHERE object <> '';
CREATE INDEX ON claims (org_id) WHERE tlp > 0 AND campaigns IS NOT NULL;
CREATE VIEW visible_claims AS SELECT * FROM claims WHERE tlp = 0;

-- Versions of STIX objects and MISP attributes that take them back.
CREATE TABLE withdrawals (
    object text COLLATE "C",
    origin text COLLATE "C",
    marked boolean,
    org_id text NOT NULL,
    modified timestamptz NOT NULL,
    PRIMARY KEY (object, origin, marked)
);
CREATE INDEX ON withdrawals (origin);

-- A claimed indicator as it would be without its claims.
CREATE TABLE bases (indicator_id text COLLATE "C" PRIMARY KEY, record json NOT NULL);

-- An organisation's marked claims on a value, as a record for each ceiling that sees any of them.
CREATE TABLE marked (
    LIKE indicators,
    org_id text NOT NULL,
    ceiling smallint NOT NULL,
    PRIMARY KEY (org_id, ceiling, id)
);
CREATE INDEX ON marked (id);
CREATE INDEX ON marked (review_at) WHERE review_at IS NOT NULL;
CREATE INDEX ON marked USING gist (net inet_ops) WHERE net IS NOT NULL;

-- As `changes`, for those records.
CREATE TABLE marked_changes (
    org_id text,
    ceiling smallint,
    id text COLLATE "C",
    at timestamptz NOT NULL,
    listing_at timestamptz,
    recut_at timestamptz,
    PRIMARY KEY (org_id, ceiling, id)
);
CREATE INDEX ON marked_changes (org_id, ceiling, at, id);
CREATE INDEX ON marked_changes (org_id, ceiling, listing_at) WHERE listing_at IS NOT NULL;
CREATE INDEX ON marked_changes (org_id, ceiling, recut_at) WHERE recut_at IS NOT NULL;

-- Where the charts counted a sighting, so that it can be taken out again.
ALTER TABLE sightings ADD category text, ADD country text, ADD techniques text[];
CREATE TABLE marked_sightings (LIKE sightings INCLUDING INDEXES, tlp smallint NOT NULL);

CREATE VIEW latest_changes AS
SELECT changes.id, changes.type, at, listing_at, number, value, net, sources, categories, metadata,
    sightings, first_seen, last_seen, updated_at, expires_at, review_at, vouched, community,
    corroborated, protection, pieces, pinned, status, listed, claimed, ends_at, tlp
FROM changes JOIN indicators USING (id);

-- A campaign's facts by the import or subscription that brought them. The key '' has the rest.
ALTER TABLE campaigns ADD parts jsonb;
UPDATE campaigns SET parts = jsonb_build_object('', facts);

-- Showings that are set aside while `spared_id`, their attacker or their trait, is protected.
CREATE TABLE shelved_showings (LIKE showings, spared_id text COLLATE "C" NOT NULL);
CREATE INDEX ON shelved_showings (spared_id);
