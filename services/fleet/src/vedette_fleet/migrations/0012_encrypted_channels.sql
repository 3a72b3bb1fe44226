-- Fleet encrypts what is marked so as it starts. The new names keep a worker that knows nothing of
-- encryption from reading or writing these columns.
ALTER TABLE channels RENAME url TO sealed_url;
ALTER TABLE channels RENAME secret TO sealed_secret;
ALTER TABLE channels
    ALTER sealed_url TYPE bytea USING convert_to('unencrypted:' || sealed_url, 'UTF8'),
    ALTER sealed_secret TYPE bytea USING convert_to('unencrypted:' || sealed_secret, 'UTF8');
