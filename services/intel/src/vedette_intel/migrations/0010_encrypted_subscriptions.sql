-- Intel encrypts what is marked so as it starts. The new names keep a worker that knows nothing of
-- encryption from reading or writing these columns. Any part of a URL may be a credential.
ALTER TABLE subscriptions RENAME url TO sealed_url;
ALTER TABLE subscriptions RENAME header_value TO sealed_header;
ALTER TABLE subscriptions
    ALTER sealed_url TYPE bytea USING convert_to('unencrypted:' || sealed_url, 'UTF8'),
    ALTER sealed_header TYPE bytea USING convert_to('unencrypted:' || sealed_header, 'UTF8');
