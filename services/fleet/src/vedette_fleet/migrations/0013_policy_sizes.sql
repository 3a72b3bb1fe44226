-- The bytes that a policy adds to a page, so that a page's length is chosen without reading any.
ALTER TABLE policies ADD size int NOT NULL GENERATED ALWAYS AS (
    octet_length(rules::text) + coalesce(octet_length(description), 0)) STORED;
