-- What agents are served of a range that has addresses cut out. A block that has ended keeps its
-- pieces, so that a delta can remove them.
ALTER TABLE blocks ADD pieces text[];
CREATE INDEX ON blocks USING gist ((value::inet) inet_ops);
