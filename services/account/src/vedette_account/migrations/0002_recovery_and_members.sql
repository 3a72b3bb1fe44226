-- `totp_secret` is encrypted; `totp_step` is the last time step that was accepted.
ALTER TABLE users ADD totp_secret bytea, ADD totp_step bigint NOT NULL DEFAULT 0;

CREATE TABLE backup_codes (
    user_id text REFERENCES users ON DELETE CASCADE,
    hash text,
    PRIMARY KEY (user_id, hash)
);

CREATE TABLE sessions (
    id text PRIMARY KEY REFERENCES credentials ON DELETE CASCADE,
    ip text NOT NULL,
    user_agent text
);

CREATE TABLE reset_tokens (
    hash text PRIMARY KEY,
    user_id text NOT NULL REFERENCES users ON DELETE CASCADE,
    expires_at timestamptz NOT NULL
);
CREATE INDEX ON reset_tokens (user_id);
CREATE INDEX ON reset_tokens (expires_at);

-- One token is shown to the inviter and another is mailed, so that no queue holds either.
-- An invitation ends with the user or key that made it.
CREATE TABLE invitations (
    id text PRIMARY KEY,
    org_id text NOT NULL REFERENCES organisations,
    email text NOT NULL,
    role text NOT NULL,
    hashes text[] NOT NULL,
    maker_user_id text REFERENCES users ON DELETE CASCADE,
    maker_key_id text REFERENCES credentials ON DELETE CASCADE,
    created_at timestamptz NOT NULL,
    expires_at timestamptz NOT NULL,
    UNIQUE (email, org_id)
);
CREATE INDEX ON invitations (org_id, created_at);
CREATE INDEX ON invitations (maker_user_id);
CREATE INDEX ON invitations (maker_key_id);
CREATE INDEX ON invitations (expires_at);

-- `account` is a digest of the e-mail address, known or not.
CREATE TABLE attempts (
    account text NOT NULL,
    kind text NOT NULL,
    address text NOT NULL,
    at timestamptz NOT NULL
);
CREATE INDEX ON attempts (account, at);
CREATE INDEX ON attempts (at);

-- `about` is an invitation's id, or the address that the request came from.
CREATE TABLE outbox (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind text NOT NULL,
    email text NOT NULL,
    about text NOT NULL,
    tries int NOT NULL DEFAULT 0,
    queued_at timestamptz NOT NULL,
    due_at timestamptz NOT NULL
);
CREATE INDEX ON outbox (due_at, id);
CREATE INDEX ON outbox (email);
