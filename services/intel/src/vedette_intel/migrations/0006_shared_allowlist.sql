-- Fleet follows the allowlist. The entries that exist have yet to be announced to it.
ALTER TABLE overrides ADD announced boolean NOT NULL DEFAULT false;
ALTER TABLE overrides ALTER announced SET DEFAULT true;

-- `done` is how far the log is folded. The others now pass over what is for fleet alone.
ALTER TABLE folded ADD done bigint;
UPDATE folded SET done = seq;
