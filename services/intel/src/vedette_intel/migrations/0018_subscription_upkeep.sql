-- `edited` is set until a fetch has applied the changed options. `failures` are those in a row.
ALTER TABLE subscriptions
    ADD paused boolean NOT NULL DEFAULT false,
    ADD edited boolean NOT NULL DEFAULT false,
    ADD failures int NOT NULL DEFAULT 0,
    ADD succeeded_at timestamptz;
UPDATE subscriptions SET failures = 1 WHERE error IS NOT NULL;
UPDATE subscriptions SET succeeded_at = checked_at WHERE error IS NULL;

-- A copy of each event of a MISP feed, as a compressed JSON line. `version` is a digest of its
-- entry in the manifest. A row ends when it leaves the manifest, or with its subscription.
CREATE TABLE subscription_events (
    subscription_id text REFERENCES subscriptions ON DELETE CASCADE,
    uuid text COLLATE "C",
    version text NOT NULL,
    packed bytea NOT NULL,
    PRIMARY KEY (subscription_id, uuid)
);

-- Subscriptions are compared from these, without reading the tables.
CREATE INDEX claims_of_subscriptions ON claims (indicator_id, origin) INCLUDE (tlp, org_id, until)
    WHERE starts_with(origin, 'sub_') AND NOT (noted OR retracted OR superseded);
CREATE INDEX indicators_protected ON indicators (id)
    WHERE protection IS NOT NULL OR pieces IS NOT NULL;
CREATE INDEX marked_protected ON marked (org_id, ceiling, id)
    WHERE protection IS NOT NULL OR pieces IS NOT NULL;
