-- The strictest marking that a key may see, where that is not its role's.
ALTER TABLE credentials ADD max_tlp text;
