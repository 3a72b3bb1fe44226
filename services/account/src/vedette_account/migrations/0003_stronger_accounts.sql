-- Earlier accounts count as verified, or a reset would take their factors and keys away.
-- A member whom single sign-on made has no password. `sso_subject` is her id at the provider.
ALTER TABLE users
    ADD email_verified boolean NOT NULL DEFAULT true,
    ADD passkeys int NOT NULL DEFAULT 0,
    ADD sso_subject text,
    ADD was_linked boolean NOT NULL DEFAULT false,
    ALTER password_hash DROP NOT NULL;
-- Partial, or changing these columns would wait for every transaction that refers to the user.
CREATE UNIQUE INDEX ON users (org_id, sso_subject) WHERE sso_subject IS NOT NULL;

-- `proved_at` is when the holder last signed in or gave the password.
-- `vouched` says that the organisation's provider asked for a second factor.
ALTER TABLE sessions
    ADD used_at timestamptz NOT NULL DEFAULT now(),
    ADD proved_at timestamptz NOT NULL DEFAULT 'epoch',
    ADD by_sso boolean NOT NULL DEFAULT false,
    ADD vouched boolean NOT NULL DEFAULT false;
UPDATE sessions SET proved_at = created_at FROM credentials WHERE credentials.id = sessions.id;
CREATE INDEX ON sessions (used_at);

-- The codes of a TOTP setup are pending until its first code is verified.
ALTER TABLE backup_codes ADD pending boolean NOT NULL DEFAULT false;
UPDATE backup_codes SET pending = true FROM users WHERE id = user_id AND NOT totp_enabled;

CREATE TABLE passkeys (
    id text PRIMARY KEY,
    user_id text NOT NULL REFERENCES users ON DELETE CASCADE,
    name text NOT NULL,
    site text NOT NULL,
    credential_id text NOT NULL UNIQUE,
    public_key bytea NOT NULL,
    sign_count bigint NOT NULL,
    works_alone boolean NOT NULL,
    created_at timestamptz NOT NULL,
    last_used_at timestamptz
);
CREATE INDEX ON passkeys (user_id);

-- What may be answered once: mailed tokens, passkeys' challenges and single sign-on's steps.
CREATE TABLE challenges (
    hash text,
    purpose text,
    user_id text REFERENCES users ON DELETE CASCADE,
    data text NOT NULL,
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (hash, purpose)
);
CREATE INDEX ON challenges (user_id);
CREATE INDEX ON challenges (expires_at);

CREATE TABLE sso_providers (
    id text PRIMARY KEY REFERENCES organisations,
    options json NOT NULL,
    endpoints json NOT NULL,
    sealed_secret bytea
);

-- Who made each key, herself or through another key. For earlier machine keys, the audit log tells.
CREATE TABLE key_owners (
    id text PRIMARY KEY REFERENCES credentials ON DELETE CASCADE,
    user_id text NOT NULL REFERENCES users ON DELETE CASCADE
);
CREATE INDEX ON key_owners (user_id);
INSERT INTO key_owners
SELECT credentials.id, users.id FROM credentials JOIN users ON users.id = user_id WHERE kind = 'key';
INSERT INTO key_owners
SELECT credentials.id, users.id FROM audit
    JOIN credentials ON credentials.id = split_part(details, ':', 1)
    JOIN users ON email = actor
WHERE (action, resource) = ('create', 'keys') AND api_key LIKE 'ses%'
ON CONFLICT DO NOTHING;
INSERT INTO key_owners
SELECT made.id, users.id FROM audit
    JOIN credentials made ON made.id = split_part(details, ':', 1)
    JOIN credentials maker ON (maker.hint, maker.name) = (api_key, actor)
    JOIN users ON users.id = maker.user_id
WHERE (action, resource) = ('create', 'keys')
ON CONFLICT DO NOTHING;

-- A keyed fingerprint of the password that was tried, to notice one that is tried on many accounts.
ALTER TABLE attempts ADD guess text;
CREATE INDEX ON attempts (guess, at);

-- An operator's word for an address is as good as a mail's.
ALTER TABLE invitations ADD by_operator boolean NOT NULL DEFAULT false;
