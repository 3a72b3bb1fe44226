-- The host of a canonical URL, without the brackets of an IPv6 address.
CREATE FUNCTION url_host(url text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    place text := split_part(split_part(split_part(url, '/', 3), '?', 1), '@', -1);
BEGIN
    RETURN CASE WHEN starts_with(place, '[') THEN split_part(substr(place, 2), ']', 1)
        ELSE rtrim(split_part(place, ':', 1), '.') END;
END $$;

CREATE FUNCTION host_address(host text) RETURNS inet LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN CASE WHEN host ~ '^((25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])\.){3}(25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])$'
        OR strpos(host, ':') > 0 THEN host::inet END;
END $$;

-- What `within` compares. A name is kept backwards, so that subdomains follow their parent.
CREATE FUNCTION address_key(type text, value text) RETURNS inet LANGUAGE sql IMMUTABLE
RETURN CASE type WHEN 'ip' THEN value::inet WHEN 'url' THEN host_address(url_host(value)) END;

CREATE FUNCTION name_key(type text, value text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN left(reverse('.' || CASE type WHEN 'url' THEN url_host(value)
    ELSE split_part(value, '@', -1) END), 255);

-- Reporters write 64496, "AS64496" or "AS64496 Example Ltd".
CREATE FUNCTION asn_key(metadata jsonb) RETURNS text LANGUAGE sql IMMUTABLE
RETURN left(split_part(ltrim(metadata->>'asn', 'ASas '), ' ', 1), 11);

CREATE INDEX indicators_by_address ON indicators (address_key(type, value))
    WHERE type IN ('ip', 'url');
CREATE INDEX indicators_by_name ON indicators (name_key(type, value) COLLATE "C")
    WHERE type IN ('domain', 'url', 'email');
CREATE INDEX indicators_by_country ON indicators (left(metadata->>'country', 3) COLLATE "C", number)
    WHERE metadata ? 'country';
CREATE INDEX indicators_by_asn ON indicators (asn_key(metadata) COLLATE "C", number)
    WHERE metadata ? 'asn';
CREATE INDEX indicators_by_first_seen ON indicators (first_seen);
CREATE INDEX indicators_by_last_seen ON indicators (last_seen);
CREATE INDEX indicators_unlisted ON indicators (number) WHERE NOT listed;

-- The values numbered `low` to `high`, in lower case and a line each. See value_blocks.py.
CREATE TABLE value_blocks (high bigint PRIMARY KEY, low bigint NOT NULL, lines text NOT NULL)
    WITH (toast_tuple_target = 8160);
