-- Writers take turns at the log, so compressing an entry would keep all the others waiting.
ALTER TABLE log ALTER body SET STORAGE EXTERNAL;
