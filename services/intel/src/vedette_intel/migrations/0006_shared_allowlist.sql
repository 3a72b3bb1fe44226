-- Fleet follows the allowlist. The entries that exist have yet to be announced to it.
ALTER TABLE overrides ADD announced boolean NOT NULL DEFAULT false;
ALTER TABLE overrides ALTER announced SET DEFAULT true;
