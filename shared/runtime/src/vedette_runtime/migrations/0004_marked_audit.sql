-- An entry about marked evidence is shown only inside its organisation.
ALTER TABLE audit ADD marked boolean NOT NULL DEFAULT false;
CREATE INDEX ON audit (org_id) WHERE marked;
