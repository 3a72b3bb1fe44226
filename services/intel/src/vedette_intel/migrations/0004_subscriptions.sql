-- A subscription's evidence has its id as the reporter. `entries` is the size of the last
-- download that was accepted, and `renewed_at` when all of its evidence was last renewed.
CREATE TABLE subscriptions (
    id text PRIMARY KEY,
    org_id text NOT NULL,
    url text NOT NULL,
    options json NOT NULL,
    header_name text,
    header_value text,
    interval_minutes int NOT NULL,
    created_at timestamptz NOT NULL,
    due_at timestamptz NOT NULL,
    running_until timestamptz,
    forced boolean NOT NULL DEFAULT false,
    etag text,
    last_modified text,
    entries int NOT NULL DEFAULT 0,
    error text,
    checked_at timestamptz,
    renewed_at timestamptz
);
