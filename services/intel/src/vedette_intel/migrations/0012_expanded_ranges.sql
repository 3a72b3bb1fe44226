-- The ranges that a key's bouncers were given as single addresses, which must be lifted as such.
-- `at` is when the range was last found listed, to the hour.
CREATE TABLE expanded_ranges (
    key_id text,
    value text,
    at timestamptz NOT NULL,
    PRIMARY KEY (key_id, value)
);
