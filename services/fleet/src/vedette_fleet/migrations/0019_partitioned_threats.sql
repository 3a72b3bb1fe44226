-- Events are partitioned by id, which begins with the time of receipt. The table as it stands
-- becomes the first partition: it is read once, and not rewritten. The indexes are each partition's
-- own, copied from the default one, since the parent could not have the unique one on `event_id`.
ALTER TABLE threats RENAME TO threats_first;
CREATE TABLE threats (LIKE threats_first) PARTITION BY RANGE (id);
CREATE TABLE threats_default (LIKE threats_first INCLUDING ALL);
DO $$ BEGIN
    EXECUTE format(
        'ALTER TABLE threats ATTACH PARTITION threats_first FOR VALUES FROM (MINVALUE) TO (%L)',
        greatest(
            (SELECT max(id) || '~' FROM threats_first),
            'evt_' || lpad(to_hex(date_part('epoch', now() + '30 days')::bigint * 1000), 11, '0')));
END $$;
ALTER TABLE threats ATTACH PARTITION threats_default DEFAULT;

-- The view followed the table to its new name.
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

-- The stored ids of an agent's events, by its own event ids. No unique index spans the partitions,
-- so only the lock keeps an event from being stored twice. In a partition that looks empty, the index
-- by agent and time would seem as good. Asking for an order, with sorting off, rules it out.
CREATE FUNCTION claim_event_ids(agent text, event_ids json) RETURNS jsonb LANGUAGE plpgsql
SET enable_sort = off SET plan_cache_mode = force_generic_plan AS $$ BEGIN
    PERFORM pg_advisory_xact_lock(hashtextextended('events of ' || agent, 0));
    RETURN (
        SELECT coalesce(jsonb_object_agg(given, id), '{}')
        FROM json_array_elements_text(event_ids) given, LATERAL (
            SELECT id FROM threats WHERE agent_id = agent AND event_id BETWEEN given AND given
            ORDER BY event_id LIMIT 1) stored);
END $$;
