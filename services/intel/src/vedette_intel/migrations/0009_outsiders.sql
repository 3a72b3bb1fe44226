-- A cursor of the change feed names a log entry by its id.
CREATE INDEX ON log (prev);

-- Each import as it would be with only its clear entries. One that has none has no row.
CREATE TABLE clear_imports (LIKE imports INCLUDING ALL);
INSERT INTO clear_imports
SELECT id, org_id, name, source, 0, reporter, created_by, created_at, updated_at, clear.values,
    least(new, clear.values)
FROM imports, LATERAL (
    SELECT count(DISTINCT indicator_id) AS "values" FROM visible_claims WHERE origin = id) clear
WHERE tlp = 0 OR clear.values > 0;

-- The organisation that a bundle's marked section came from or went to.
ALTER TABLE airgap_exports ADD org_id text;
ALTER TABLE airgap_imports ADD org_id text;
