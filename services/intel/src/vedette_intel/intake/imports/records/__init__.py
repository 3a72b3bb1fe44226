"""The parts of a record that several formats share: values, dates, details and markings."""
