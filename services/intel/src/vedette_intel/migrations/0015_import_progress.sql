-- The percentage of its file that a running import has stored. The two tables are read as one.
ALTER TABLE imports ADD progress smallint;
ALTER TABLE clear_imports ADD progress smallint;
