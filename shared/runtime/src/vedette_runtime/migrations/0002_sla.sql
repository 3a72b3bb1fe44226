-- Minutes since 1970. `reported` means that a worker wrote the row within that minute: counts that
-- had to wait for the database do not show that the service was up.
CREATE TABLE service_minutes (
    minute int PRIMARY KEY,
    reported boolean NOT NULL,
    requests bigint NOT NULL,
    failures bigint NOT NULL
) WITH (fillfactor = 90);
