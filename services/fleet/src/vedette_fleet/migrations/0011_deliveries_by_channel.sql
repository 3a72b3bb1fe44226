-- The sender looks for each channel's next delivery.
DROP INDEX deliveries_next_attempt_at_seq_idx;
CREATE INDEX ON deliveries (channel_id, next_attempt_at, seq) WHERE next_attempt_at IS NOT NULL;
