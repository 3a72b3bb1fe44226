-- `error` is that of the channel's last attempt. A Slack or e-mail channel was last sent a message
-- at `sent_at`, and what comes before `quiet_until` waits for a digest.
ALTER TABLE channels
    ADD error text,
    ADD failing_since timestamptz,
    ADD sent_at timestamptz NOT NULL DEFAULT 'epoch',
    ADD quiet_until timestamptz NOT NULL DEFAULT 'epoch';
UPDATE channels c SET (error, failing_since) = (
    SELECT error, CASE WHEN error IS NOT NULL THEN created_at END FROM deliveries
    WHERE channel_id = c.id AND last_attempt_at IS NOT NULL ORDER BY last_attempt_at DESC LIMIT 1);

-- A delivery with a `body` is posted as it is. Those without one are folded into a message.
ALTER TABLE deliveries ADD text text, ADD link text, ALTER body DROP NOT NULL;
