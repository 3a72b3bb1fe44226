-- An event that a marked entry caused has its details and the ids of its indicators here. Its other
-- columns, from which all that outsiders read is made, name no indicator.
ALTER TABLE threats ADD marked_details jsonb, ADD marked_indicators text[] COLLATE "C";
CREATE INDEX ON threats USING gin (marked_indicators) WHERE marked_indicators IS NOT NULL;
