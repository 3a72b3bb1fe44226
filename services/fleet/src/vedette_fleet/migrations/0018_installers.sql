-- What an installer's script says. Its token is the credential with the same id.
CREATE TABLE installers (
    id text PRIMARY KEY,
    org_id text NOT NULL,
    url text NOT NULL,
    authority text,
    tags text[] NOT NULL,
    expires_at timestamptz NOT NULL
);
CREATE INDEX ON installers (expires_at);
