ALTER TABLE organisations ADD require_two_factor boolean NOT NULL DEFAULT false;
ALTER TABLE credentials ADD needs_two_factor boolean NOT NULL DEFAULT false;
