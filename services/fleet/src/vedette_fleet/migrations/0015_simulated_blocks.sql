ALTER TABLE blocks ADD simulated boolean NOT NULL DEFAULT false;

-- Rules count an IPv6 attacker's events by its /64.
CREATE INDEX ON threats (network(set_masklen(attacker::inet, 64)), org_id, timestamp)
    WHERE attacker LIKE '%:%';
