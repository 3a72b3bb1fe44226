-- `seen_at` is how far in the log a bouncer has been answered. The other two are the clock's.
CREATE TABLE bouncers (
    key_id text,
    address text,
    seen_at timestamptz NOT NULL,
    first_at timestamptz NOT NULL,
    polled_at timestamptz NOT NULL,
    PRIMARY KEY (key_id, address)
);

-- The pieces of cut ranges that bouncers were given. An indicator keeps only its present cut,
-- but the bans of an earlier one must be lifted by name.
CREATE TABLE banned_pieces (
    indicator_id text COLLATE "C",
    value text,
    at timestamptz NOT NULL,
    PRIMARY KEY (indicator_id, value)
);

-- The second of each hour in which a ban is renewed.
CREATE INDEX indicators_by_renewal ON indicators (mod(number, 3600)) WHERE listed AND type = 'ip';

-- What TAXII has served of the types for which `changes` keeps no `listing_at`.
CREATE TABLE taxii_served (id text COLLATE "C" PRIMARY KEY);
