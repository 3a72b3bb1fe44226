-- The agents that were silent for an interval at the last scan, which took those last seen before
-- `late_scan.silent_since`. A crash empties both tables, and the next sweep scans again.
CREATE UNLOGGED TABLE late_agents (
    id text COLLATE "C" PRIMARY KEY,
    status text NOT NULL,
    last_seen timestamptz NOT NULL
);
CREATE INDEX ON late_agents (status, last_seen);
CREATE UNLOGGED TABLE late_scan (silent_since timestamptz NOT NULL);

-- `mentioned` now also has the indicators that lie nowhere, such as hashes.
INSERT INTO mentioned (id, seen_at)
SELECT DISTINCT unnest(indicators), now() FROM threats WHERE indicators IS NOT NULL
ON CONFLICT DO NOTHING;
