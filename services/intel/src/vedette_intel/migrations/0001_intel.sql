-- `vouched` and `community` are the two sums of evidence, as levels (see reputation.py).
-- `status` and `listed` are as last logged, and `review_at` is when time alone changes them.
CREATE TABLE indicators (
    id text COLLATE "C" PRIMARY KEY,
    number bigint GENERATED ALWAYS AS IDENTITY,
    type text NOT NULL,
    value text NOT NULL,
    net inet,
    sources text[] NOT NULL,
    categories jsonb NOT NULL,
    metadata jsonb NOT NULL,
    sightings bigint NOT NULL,
    first_seen timestamptz NOT NULL,
    last_seen timestamptz NOT NULL,
    updated_at timestamptz NOT NULL,
    expires_at timestamptz,
    review_at timestamptz,
    vouched float8,
    community float8,
    corroborated boolean NOT NULL,
    protection text,
    pieces text[],
    pinned boolean NOT NULL,
    status text NOT NULL,
    listed boolean NOT NULL
);
CREATE INDEX ON indicators (number);
CREATE INDEX ON indicators (review_at) WHERE review_at IS NOT NULL;
CREATE INDEX indicators_in_list_order ON indicators (type, pinned DESC, vouched DESC, number)
    WHERE listed;
CREATE INDEX ON indicators USING gist (net inet_ops) WHERE net IS NOT NULL;

CREATE TABLE evidence (
    indicator_id text COLLATE "C",
    reporter text COLLATE "C",
    org_id text NOT NULL,
    trust text NOT NULL,
    level float8,
    source text NOT NULL,
    at timestamptz NOT NULL,
    categories text[],
    campaigns text[],
    PRIMARY KEY (indicator_id, reporter)
);

CREATE TABLE sightings (
    id text COLLATE "C" NOT NULL,
    indicator_id text COLLATE "C" NOT NULL,
    at timestamptz NOT NULL,
    source text NOT NULL,
    org_id text NOT NULL,
    reporter text NOT NULL,
    context jsonb
);
CREATE INDEX ON sightings (indicator_id, at);
CREATE INDEX ON sightings (at);

-- New indicators and sightings by hour (since 1970). The facet 'all' has the key ''.
CREATE TABLE rollups (
    facet text,
    hour int,
    type text,
    key text,
    created bigint NOT NULL,
    sightings bigint NOT NULL,
    PRIMARY KEY (facet, hour, type, key)
) WITH (fillfactor = 70);

CREATE TABLE agents (id text PRIMARY KEY, org_id text NOT NULL, removed boolean NOT NULL);

-- A list that has never changed is dated from the installation.
INSERT INTO revisions (name, at)
SELECT list || ' ' || type, date_trunc('milliseconds', now())
FROM unnest('{listed,scores}'::text[]) list, unnest('{ip,domain,hash,url}'::text[]) type;
