-- What the last accepted file was like, and the smaller one that waits to be confirmed.
ALTER TABLE subscriptions
    ADD COLUMN shape json,
    ADD COLUMN shrunk_digest text,
    ADD COLUMN shrunk_fetches int NOT NULL DEFAULT 0;

UPDATE subscriptions SET
    -- It was false only because that was the default.
    options = jsonb_set(options::jsonb, '{historic}', 'true')::json,
    -- The next fetch must be a whole one, to learn the shape and to find further pages.
    etag = NULL,
    last_modified = NULL,
    -- Errors no longer quote the file, which may be marked.
    error = regexp_replace(error, ' Line [0-9]+: .*', '');
