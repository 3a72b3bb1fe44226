-- The protected members of named campaigns. They come back when their protection ends.
CREATE TABLE shelved_members (LIKE members INCLUDING ALL);

-- Those that are protected already leave by way of the log, so that fleet learns of it.
INSERT INTO rejudgings (type, value, ended)
SELECT type, value, false FROM indicators
WHERE protection IS NOT NULL AND id IN (SELECT indicator_id FROM members);
