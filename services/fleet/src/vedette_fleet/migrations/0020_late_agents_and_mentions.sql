-- The agents that were silent for an interval at the last scan, which took those last seen before
-- `late_scan.silent_since`. A crash empties both tables, and the next sweep scans again.
CREATE UNLOGGED TABLE late_agents (
    id text COLLATE "C" PRIMARY KEY,
    status text NOT NULL,
    last_seen timestamptz NOT NULL
);
CREATE INDEX ON late_agents (status, last_seen);
CREATE UNLOGGED TABLE late_scan (silent_since timestamptz NOT NULL);

-- `mentioned` now also has the indicators with no address or host name, such as hashes.
INSERT INTO mentioned (id, seen_at)
SELECT DISTINCT unnest(indicators), now() FROM threats WHERE indicators IS NOT NULL
ON CONFLICT DO NOTHING;

-- Attackers of events that had no receipt to be matched by. PostgreSQL cannot compute an indicator's
-- id, so the address stands in for it, and a listing finds the row by `address`.
INSERT INTO mentioned (id, value, address, seen_at)
SELECT attacker, attacker, attacker::inet, now()
FROM (SELECT DISTINCT attacker FROM threats WHERE attacker IS NOT NULL) attackers
WHERE NOT EXISTS (SELECT FROM mentioned WHERE value = attacker COLLATE "C");
