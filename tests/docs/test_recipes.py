"""The manual's blocklist recipes. tests/system/test_cron_recipes.py runs their cron jobs."""

import re

from docs.generate import recipes

CODE = [
    (name, step["code"])
    for name, recipe in recipes.recipes().items()
    for step in recipe["steps"]
    if "code" in step
]


def test_the_console_has_the_manuals_recipes():
    assert recipes.MODULE.read_text(encoding="utf-8") == recipes.module(), "run `make docs`"


def test_the_key_is_in_no_command_and_in_an_address_only_where_there_is_no_other_way():
    with_key = {
        (name, line.strip()) for name, code in CODE for line in code.split("\n") if "KEY" in line
    }
    apart = {"KEY", "Authorization: Bearer KEY", 'set password "KEY"'}
    assert {name for name, line in with_key if line not in apart} == {"unbound"}


def test_intel_serves_every_address(world):
    paths = {path for _, code in CODE for path in re.findall(r"intel\.example(/[^\s'\"]+)", code)}
    assert len(paths) > 10
    for path in paths:
        assert world.intel.status("GET", path.removesuffix("&key=KEY")) == 200, path
