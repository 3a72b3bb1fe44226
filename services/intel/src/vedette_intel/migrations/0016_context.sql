-- What a claim's file says of its value, such as tags and comments. `terms` and `words` are the
-- same in lower case, for searching (see context.py). A claim with none is in none of these indexes.
ALTER TABLE claims ADD context jsonb, ADD terms text[], ADD words text COLLATE "C";
CREATE INDEX claims_with_context ON claims (indicator_id) WHERE context IS NOT NULL;
CREATE INDEX claims_by_term ON claims USING gin (terms) WHERE terms IS NOT NULL;
CREATE INDEX claims_by_words ON claims (words) WHERE words IS NOT NULL;

-- A direct report names its malware family only in `metadata`.
CREATE INDEX indicators_by_malware ON indicators
    USING gin ((lower((metadata->'malware')::text)::jsonb)) WHERE metadata ? 'malware';

-- Analysts' tags and notes, which only their organisation sees. `folded` is `text` in lower case.
CREATE TABLE annotations (
    id text COLLATE "C" PRIMARY KEY,
    org_id text NOT NULL,
    indicator_id text COLLATE "C" NOT NULL,
    value text NOT NULL,
    kind text NOT NULL,
    text text NOT NULL,
    folded text NOT NULL,
    tlp smallint NOT NULL,
    created_by text NOT NULL,
    created_at timestamptz NOT NULL
);
CREATE INDEX ON annotations (indicator_id);
CREATE INDEX ON annotations (org_id, created_at);
CREATE INDEX ON annotations (org_id, folded) WHERE kind = 'tag';

-- Erased organisations whose context is still being deleted. Indicators up to `after_id` are done.
CREATE TABLE context_erasures (org_id text PRIMARY KEY, after_id text NOT NULL DEFAULT '');
