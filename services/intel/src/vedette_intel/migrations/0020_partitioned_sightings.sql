-- The table as it stands becomes the first partition: it is read once, and not rewritten. The
-- indexes are each partition's own, copied from the default one.
ALTER TABLE sightings RENAME TO sightings_first;
CREATE TABLE sightings (LIKE sightings_first) PARTITION BY RANGE (at);
CREATE TABLE sightings_default (LIKE sightings_first INCLUDING ALL);
DO $$ BEGIN
    EXECUTE format(
        'ALTER TABLE sightings ATTACH PARTITION sightings_first FOR VALUES FROM (MINVALUE) TO (%L)',
        date_trunc('second', greatest((SELECT max(at) FROM sightings_first), now()) + '30 days'));
END $$;
ALTER TABLE sightings ATTACH PARTITION sightings_default DEFAULT;
