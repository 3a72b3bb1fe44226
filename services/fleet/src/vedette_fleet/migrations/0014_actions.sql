ALTER TABLE agents ADD COLUMN capabilities jsonb;

-- `closed_at` is null while an action is in force on a host that fleet knows, which keeps the row.
-- The `order_` columns hold the order that its agent has not answered yet.
CREATE TABLE actions (
    id text COLLATE "C" PRIMARY KEY,
    org_id text NOT NULL,
    agent_id text COLLATE "C" NOT NULL,
    hostname text NOT NULL,
    local_id text COLLATE "C" NOT NULL,
    revision int NOT NULL,
    action text NOT NULL,
    status text NOT NULL,
    at timestamptz NOT NULL,
    ends_at timestamptz,
    reason text,
    trigger text,
    approval_id text COLLATE "C",
    details jsonb NOT NULL,
    marked boolean NOT NULL,
    received_at timestamptz NOT NULL,
    closed_at timestamptz,
    order_id text,
    order_kind text,
    order_until timestamptz,
    ordered_at timestamptz,
    ordered_by text,
    UNIQUE (agent_id, local_id)
);
CREATE INDEX ON actions (received_at, id);
CREATE INDEX ON actions (org_id, received_at, id);
CREATE INDEX ON actions (agent_id, received_at, id);
CREATE INDEX ON actions (closed_at);
CREATE INDEX ON actions (agent_id, ordered_at) WHERE order_id IS NOT NULL;

ALTER TABLE approvals ADD marked boolean NOT NULL DEFAULT false,
    ADD action_id text, ADD action_status text, ADD action_reason text;

-- The views gain `retried`, for a failure that a program with a stale password would repeat by
-- itself: one of mail, or of HTTP authentication. A post to a login page names no user.
CREATE OR REPLACE VIEW standing_threats AS
SELECT id, org_id, agent_id, type, severity, confidence, timestamp, received_at, attacker,
    details->>'user' AS username,
    CASE WHEN jsonb_typeof(details->'attempts') = 'number'
        THEN greatest((details->>'attempts')::numeric, 1) ELSE 1 END AS attempts,
    type = 'brute_force' AND (
        details->>'service' ~* '^(smtp|submission|imap|pop3|(manage)?sieve|mail|postfix|dovecot)'
        OR details->>'service' ~* '^http' AND details->>'user' <> '') IS TRUE AS retried
FROM threats
WHERE NOT EXISTS (
        SELECT FROM unblockings WHERE org_id = threats.org_id COLLATE "default"
            AND value = threats.attacker
            AND (at > threats.received_at OR at > threats.timestamp + '1 s') OFFSET 0);

CREATE OR REPLACE VIEW counted_threats AS
SELECT * FROM standing_threats event
WHERE NOT (type = 'brute_force' AND EXISTS (
    SELECT FROM sign_ins WHERE address = event.attacker AND org_id = event.org_id
        AND username = event.username AND NOT suspicious
        AND (timestamp, id) > (event.timestamp, event.id)));
