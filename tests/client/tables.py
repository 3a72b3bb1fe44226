"""Reading what the verbs print."""

import re


def table(done):
    """The rows by their first cell, each as a mapping from heading to cell."""
    first = done.stdout.partition("\n\n")[0]
    headings, *lines = (re.split(r" {2,}", line) for line in first.splitlines())
    return {row[0]: dict(zip(headings, row, strict=True)) for row in lines if len(row) > 1}


def counts(done):
    """The numbers of a table of one row, by heading."""
    headings, row = (re.split(r" {2,}", line.strip()) for line in done.stdout.splitlines()[:2])
    return {name: int(cell.replace(",", "")) for name, cell in zip(headings, row, strict=True)}
