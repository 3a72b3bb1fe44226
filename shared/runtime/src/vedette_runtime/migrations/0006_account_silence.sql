-- How long no worker had heard from account, as of `noted_at`. It is a length and not the time of
-- the last word, so that setting the clock back cannot shorten it.
CREATE TABLE account_silence (seconds float8 NOT NULL, noted_at timestamptz);
INSERT INTO account_silence VALUES (0, NULL);

-- Account's events are no longer parked. An unknown position brings a snapshot, which covers them.
UPDATE positions SET seq = -1, id = ''
WHERE owner = 'account' AND EXISTS (SELECT FROM parked WHERE owner = 'account');
DELETE FROM parked WHERE owner = 'account';
