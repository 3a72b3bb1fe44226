"""`vedette rules`"""

import hashlib
from collections import Counter
from pathlib import Path

import click

from vedette_client import ApiError, rule_files
from vedette_client.cli.connect import connect
from vedette_client.cli.output import Failure, print_table, say, warn
from vedette_client.intel import Intel
from vedette_client.rule_files import LocalRule
from vedette_schema.feeds import Family, RuleSummary

HEADINGS = ("Added", "Updated", "Unchanged", "Removed", "Failed")


@click.group()
def rules() -> None:
    """Manage the detection rules that agents receive."""


@rules.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--prune", is_flag=True, help="Remove the rules that have no file in FOLDER.")
def sync(folder: Path, prune: bool) -> None:
    """Upload the ATR, Sigma and YARA rules in FOLDER that are new or changed.

    A rule's id is its file's name without the extension.
    """
    paths = rule_files.find(folder)
    if not paths:
        raise Failure(f"{folder} holds no .yar, .yara, .yml or .yaml file")
    counts: Counter[str] = Counter()
    seen: dict[tuple[Family, str], Path] = {}
    failed_ids = set()
    with connect() as vedette:
        stored = {(rule.family, rule.id): rule for rule in vedette.intel.list_rules()}
        for path in paths:
            try:
                rule = rule_files.read(path, folder)
                if (first := seen.setdefault((rule.family, rule.id), path)) != path:
                    raise ValueError(f"has the same id as {first}")
                counts[_upload(vedette.intel, rule, stored.get((rule.family, rule.id)))] += 1
            except (ValueError, OSError, ApiError) as error:
                if isinstance(error, ApiError) and error.status not in (400, 413):
                    raise
                warn(f"Error: {path}: {error}")
                counts["Failed"] += 1
                failed_ids.add(path.stem)
        # A rule whose file failed is not pruned, so that agents keep its last good version.
        extra = [key for key in stored if key not in seen and key[1] not in failed_ids]
        if prune:
            for family, rule_id in extra:
                vedette.intel.delete_rule(family, rule_id)
                counts["Removed"] += 1
                warn(f"Removed {family}/{rule_id}")
    print_table(HEADINGS, [[counts[heading] for heading in HEADINGS]])
    if extra and not prune:
        say(f"Stored rules with no file here: {len(extra):,}. --prune removes them.")
    if failed_ids:
        raise SystemExit(1)


def _upload(intel: Intel, rule: LocalRule, stored: RuleSummary | None) -> str:
    """The heading under which the rule counts."""
    if stored and stored.sha256 == hashlib.sha256(rule.text.content.encode()).hexdigest():
        return "Unchanged"
    intel.put_rule(rule.family, rule.id, rule.text)
    return "Updated" if stored else "Added"
