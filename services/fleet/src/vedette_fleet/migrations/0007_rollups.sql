-- Events by hour, from which a summary starts. They count the events from `rolled.since` on, in
-- the batches up to `rolled.receipt`.
CREATE TABLE rollups (
    hour timestamptz,
    org_id text COLLATE "C",
    facet text COLLATE "C",
    key text COLLATE "C",
    count bigint NOT NULL,
    PRIMARY KEY (hour, org_id, facet, key)
) WITH (fillfactor = 80);
CREATE TABLE rolled (since timestamptz NOT NULL, receipt bigint NOT NULL);
INSERT INTO rolled VALUES ('epoch', 0);
