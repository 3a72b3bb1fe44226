ALTER TABLE agents ADD COLUMN capabilities jsonb;
