-- A deep page skips, and a type and status are counted, without reading the table.
CREATE INDEX indicators_by_number ON indicators (number) INCLUDE (type, status);
DROP INDEX indicators_number_idx;
-- For those who poll with `since`. A batch shares one time, so this costs ingest under 1%.
CREATE INDEX indicators_by_update ON indicators (updated_at);
