CREATE TABLE approvals (
    id text COLLATE "C" PRIMARY KEY,
    org_id text NOT NULL,
    agent_id text COLLATE "C" NOT NULL,
    hostname text NOT NULL,
    action text NOT NULL,
    trigger text,
    details jsonb NOT NULL,
    status text NOT NULL,
    requested_at timestamptz NOT NULL,
    expires_at timestamptz NOT NULL,
    decided_at timestamptz,
    decided_by text,
    reason text
);
CREATE INDEX ON approvals (requested_at, id);
CREATE INDEX ON approvals (org_id, requested_at, id);
CREATE INDEX ON approvals (agent_id, requested_at);
CREATE INDEX ON approvals (agent_id, decided_at) WHERE decided_at IS NOT NULL;
CREATE INDEX ON approvals (expires_at) WHERE status = 'pending';

CREATE TABLE exposures (
    org_id text,
    indicator_id text COLLATE "C",
    type text NOT NULL,
    value text NOT NULL,
    count bigint NOT NULL,
    host_count int NOT NULL,
    hosts jsonb NOT NULL,
    first_seen timestamptz NOT NULL,
    last_seen timestamptz NOT NULL,
    found_at timestamptz NOT NULL,
    PRIMARY KEY (org_id, indicator_id)
);
CREATE INDEX ON exposures (org_id, found_at DESC, indicator_id);
CREATE INDEX ON exposures (found_at DESC, org_id, indicator_id);
