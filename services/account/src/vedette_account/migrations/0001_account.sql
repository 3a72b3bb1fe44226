CREATE TABLE users (
    id text PRIMARY KEY,
    org_id text NOT NULL REFERENCES organisations,
    email text NOT NULL UNIQUE,
    name text NOT NULL,
    role text NOT NULL,
    password_hash text NOT NULL,
    totp_enabled boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL,
    updated_at timestamptz NOT NULL
);
CREATE INDEX ON users (org_id);

-- A key of viewer or above that was made by another key, and ends with it.
CREATE TABLE key_makers (
    id text PRIMARY KEY REFERENCES credentials ON DELETE CASCADE,
    maker_id text NOT NULL
);
CREATE INDEX ON key_makers (maker_id);
