-- Outside: the bundles made, and each entry as last exported, with the bundle that last changed
-- it. An entry that has left keeps its row, without a body.
CREATE TABLE airgap_exports (number int PRIMARY KEY, head json NOT NULL);
CREATE TABLE airgap_entries (
    kind text COLLATE "C",
    key text COLLATE "C",
    body jsonb,
    changed_in int NOT NULL,
    PRIMARY KEY (kind, key)
);

-- Inside: the bundles taken, and the rules that they brought, as opposed to local ones.
CREATE TABLE airgap_imports (
    created_at timestamptz PRIMARY KEY,
    head json NOT NULL,
    finished_at timestamptz
);
CREATE TABLE airgap_rules (key text PRIMARY KEY, sha256 text NOT NULL);
