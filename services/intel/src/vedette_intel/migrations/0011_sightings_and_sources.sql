-- The part of a level that sightings gave. See record.py.
ALTER TABLE indicators ADD sighted float8;
ALTER TABLE marked ADD sighted float8;
ALTER TABLE evidence ADD sighted float8;
ALTER TABLE claims ADD sighted float8;
CREATE OR REPLACE VIEW visible_claims AS SELECT * FROM claims WHERE tlp = 0;
CREATE OR REPLACE VIEW latest_changes AS
SELECT changes.id, changes.type, at, listing_at, number, value, net, sources, categories, metadata,
    sightings, first_seen, last_seen, updated_at, expires_at, review_at, vouched, community,
    corroborated, protection, pieces, pinned, status, listed, claimed, ends_at, tlp, sighted
FROM changes JOIN indicators USING (id);

-- Sightings of the type 'false-positive'. Their value need not be an indicator.
CREATE TABLE false_positives (
    id text COLLATE "C" NOT NULL,
    indicator_id text COLLATE "C" NOT NULL,
    at timestamptz NOT NULL,
    source text NOT NULL,
    org_id text NOT NULL,
    reporter text NOT NULL,
    trust text NOT NULL,
    tlp smallint NOT NULL,
    context jsonb
);
CREATE INDEX ON false_positives (indicator_id, at);
CREATE INDEX ON false_positives (at);

-- Allowlist entries, begun or `ended`, that stored indicators have yet to be judged by. Those up to
-- `after_id` are done. `worked_at` is null until someone starts.
CREATE TABLE rejudgings (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    type text NOT NULL,
    value text NOT NULL,
    ended boolean NOT NULL,
    after_id text NOT NULL DEFAULT '',
    worked_at timestamptz
);

-- A CVE is never listed.
UPDATE indicators SET listed = false WHERE type = 'cve' AND listed;
UPDATE marked SET listed = false WHERE type = 'cve' AND listed;
DELETE FROM counters WHERE name = 'listed' AND key = 'cve';

-- `source` shows the first of `sources`, which goes to the first reporter outside the community.
-- Direct reports come first, for the values that strangers have reported too.
CREATE TEMPORARY TABLE leaders ON COMMIT DROP AS
WITH vouching AS (
    SELECT indicator_id, reporter, source FROM evidence WHERE trust <> 'community'
        AND indicator_id IN (SELECT indicator_id FROM evidence WHERE trust = 'community')),
named AS (
    SELECT indicator_id, source FROM vouching
    UNION SELECT indicator_id, sightings.source
    FROM vouching JOIN sightings USING (indicator_id, reporter))
SELECT DISTINCT ON (id) id, source FROM named JOIN indicators ON id = indicator_id
WHERE source = ANY(sources) ORDER BY id, array_position(sources, source);

UPDATE bases SET record = jsonb_set(record::jsonb, '{sources}',
    jsonb_build_array(source) || ((record::jsonb->'sources') - source))::json
FROM leaders WHERE id = indicator_id AND record::jsonb->'sources' ? source;

UPDATE indicators SET sources = source || array_remove(sources, source)
FROM leaders WHERE indicators.id = leaders.id AND sources[1] <> source;

-- Then the claims that came before any such report, as in deriving.py.
UPDATE indicators SET sources = source || array_remove(sources, source)
FROM (SELECT DISTINCT ON (id) id, source, added_at
      FROM indicators JOIN visible_claims ON indicator_id = id
      WHERE cardinality(sources) > 1 AND trust <> 'community'
      ORDER BY id, added_at, origin, object) earliest
WHERE indicators.id = earliest.id AND sources[1] <> source AND NOT EXISTS (
    SELECT FROM bases WHERE indicator_id = earliest.id AND (record->>'corroborated')::boolean
        AND (record->>'first_seen')::timestamptz <= added_at);

UPDATE marked SET sources = source || array_remove(sources, source)
FROM (SELECT DISTINCT ON (marked.org_id, ceiling, id) marked.org_id, ceiling, id, source
      FROM marked JOIN claims ON indicator_id = id AND claims.org_id = marked.org_id
      WHERE cardinality(sources) > 1 AND trust <> 'community' AND claims.tlp BETWEEN 1 AND ceiling
      ORDER BY marked.org_id, ceiling, id, added_at, origin, object) earliest
WHERE (marked.org_id, marked.ceiling, marked.id) = (earliest.org_id, earliest.ceiling, earliest.id)
    AND sources[1] <> source;
