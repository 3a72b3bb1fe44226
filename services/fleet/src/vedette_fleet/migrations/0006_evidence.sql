-- History starts at `began`. Events received before `pruned_before` may have been deleted.
CREATE TABLE history (began timestamptz NOT NULL, pruned_before timestamptz NOT NULL);
INSERT INTO history VALUES (now(), 'epoch');

ALTER TABLE removed_agents
    ADD hostname text, ADD registered_at timestamptz, ADD removed_at timestamptz;
CREATE INDEX ON removed_agents (org_id, removed_at);

-- Silences that have ended. One that goes on is read from the agent's row.
CREATE TABLE gaps (
    org_id text NOT NULL,
    agent_id text COLLATE "C" NOT NULL,
    began timestamptz NOT NULL,
    ended timestamptz NOT NULL
);
CREATE INDEX ON gaps (org_id, ended);

-- When an agent first said that it ran a policy, with no error.
CREATE TABLE confirmations (
    org_id text,
    version int,
    agent_id text COLLATE "C",
    at timestamptz NOT NULL,
    PRIMARY KEY (org_id, version, agent_id)
);
-- What agents run already would otherwise never count as confirmed.
INSERT INTO confirmations SELECT agents.org_id, policies.version, agents.id, last_heartbeat
FROM agents JOIN policies ON confirmed_version = 'v' || policies.version
WHERE policy_error IS NULL AND last_heartbeat IS NOT NULL
    AND (policies.org_id IS NULL OR policies.org_id = agents.org_id);

-- Triggers, because their conditions spare a steady heartbeat any further statement or write.
CREATE FUNCTION note_gap() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    INSERT INTO gaps VALUES (
        NEW.org_id, NEW.id, coalesce(OLD.last_heartbeat, OLD.registered_at), NEW.last_heartbeat);
    RETURN NULL;
END $$;
CREATE TRIGGER note_gap AFTER UPDATE OF last_heartbeat ON agents FOR EACH ROW
    WHEN (OLD.status <> 'online' AND NEW.status = 'online') EXECUTE FUNCTION note_gap();

CREATE FUNCTION note_confirmation() RETURNS trigger LANGUAGE plpgsql
SET search_path FROM CURRENT AS $$
BEGIN
    INSERT INTO confirmations SELECT NEW.org_id, version, NEW.id, NEW.last_heartbeat FROM policies
    WHERE version = substring(NEW.confirmed_version FROM '^v([1-9][0-9]{0,8})$')::int
        AND (org_id IS NULL OR org_id = NEW.org_id)
    ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;
CREATE TRIGGER note_confirmation AFTER UPDATE OF confirmed_version ON agents FOR EACH ROW
    WHEN (NEW.policy_error IS NULL AND (OLD.policy_error IS NOT NULL
        OR NEW.confirmed_version IS DISTINCT FROM OLD.confirmed_version))
    EXECUTE FUNCTION note_confirmation();

-- A private key is derived from its salt and a setting, so a dump cannot sign.
CREATE TABLE evidence_keys (
    number int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    public_key text NOT NULL,
    salt bytea NOT NULL,
    created_at timestamptz NOT NULL
);

CREATE TABLE evidence (
    id text PRIMARY KEY,
    org_id text NOT NULL,
    number int NOT NULL,
    start timestamptz NOT NULL,
    until timestamptz NOT NULL,
    created_at timestamptz NOT NULL,
    created_by text NOT NULL,
    public_key text NOT NULL,
    digest text NOT NULL,
    previous text,
    warnings text[] NOT NULL,
    file bytea NOT NULL,
    UNIQUE (org_id, number)
);
