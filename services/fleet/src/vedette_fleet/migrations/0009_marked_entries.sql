-- The highest version that an erased policy had, so that no number is used again.
CREATE TABLE erased_policies (version int NOT NULL);
INSERT INTO erased_policies VALUES (0);

-- What an organisation's restricted evidence lists, and what its hosts saw of that. They have
-- tables of their own, so that no query for an outsider can come upon them.
CREATE TABLE marked_entries (LIKE entries, org_id text, PRIMARY KEY (org_id, id));
CREATE INDEX ON marked_entries USING gist (net inet_ops) WHERE net IS NOT NULL;
CREATE TABLE marked_exposures (LIKE exposures INCLUDING ALL);

-- The versions that marked entries made. Only readers who may see those entries are given them.
ALTER TABLE org_bundles
    ALTER at DROP NOT NULL, ADD marked_at timestamptz, ADD marked_recut_at timestamptz;

-- An earlier release passed over marked entries. An unknown position brings a snapshot with them.
UPDATE positions SET seq = -1, id = '' WHERE owner = 'intel' AND seq > 0;
