"""The stored records of indicators, with their direct evidence, sightings and relations."""
