import asyncio
import re

from litestar import Router, delete, get, put
from litestar.di import NamedDependency
from litestar.params import FromPath, JSONBody

from vedette_intel.rules import store, syntax
from vedette_intel.settings import IntelSettings
from vedette_runtime.db.queries import Queries
from vedette_runtime.errors import Invalid, LimitReached, NotFound, TooLarge
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.paging import Paged
from vedette_runtime.web.requests import provide_query
from vedette_runtime.web.responses import success
from vedette_schema.events import RuleChanged
from vedette_schema.feeds import FAMILIES, Family, RuleSummary, RuleText, StoredRule
from vedette_schema.wire import Collection, Message, Name, Success, encode, narrow

# Agents use it as a file name.
_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,127}")
_MAX_BYTES = 384 * 1024  # a rule travels to fleet in one message


class RuleQuery(Paged):
    family: Family | None = None
    q: Name | None = None


@get(
    "/api/rules",
    guards=[requires("viewer")],
    opt={"rate": "list"},
    dependencies={"params": provide_query(RuleQuery)},
)
async def list_rules(
    call: NamedDependency[Call], params: NamedDependency[RuleQuery]
) -> Collection[RuleSummary]:
    """List the rules, by family and id. `q` is part of a name or an id, in any case."""
    return await store.page(call.db, params.family, params.q, params.window)


@get("/api/rules/{family:str}/{id:str}", guards=[requires("viewer")], opt={"rate": "lookup"})
async def get_rule(
    call: NamedDependency[Call], family: FromPath[str], id: FromPath[str]
) -> Success[StoredRule]:
    """Show a rule with its content."""
    return success(await _find(call.db, family, id))


@put("/api/rules/{family:str}/{id:str}", guards=[requires("operator")], opt={"rate": "write"})
async def put_rule(
    call: NamedDependency[Call],
    family: FromPath[str],
    id: FromPath[str],
    data: JSONBody[RuleText],
    settings: NamedDependency[IntelSettings],
) -> Success[RuleSummary]:
    """Add or replace a rule of up to 384 KiB. One that does not parse is refused with its line."""
    known = next((each for each in FAMILIES if each == family.lower()), None)
    if known is None:
        raise Invalid(f"family: is not one of {', '.join(FAMILIES)}")
    if not _ID.fullmatch(id):
        raise Invalid("id: expected up to 128 letters, digits, dots, hyphens and underscores")
    content = data.content.removeprefix("\ufeff")
    if len(encode(content)) > _MAX_BYTES:
        raise TooLarge(f"content: is larger than the limit of {_MAX_BYTES} bytes")
    await asyncio.to_thread(syntax.check, known, content)
    async with call.db.transaction() as tx:
        await tx.lock("rules")
        earlier = await store.get(tx, known, id)
        if earlier is None and await store.count(tx) >= settings.max_detection_rules:
            raise LimitReached(settings.max_detection_rules, "rules", "Delete one.")
        if earlier is None or (earlier.name, earlier.content) != (data.name, content):
            await store.save(tx, RuleChanged(known, id, data.name, content, added=earlier is None))
        call.audit(tx, "update" if earlier else "create", "rules", f"{known}/{id}")
        return success(narrow(await _find(tx, known, id), RuleSummary))


@delete(
    "/api/rules/{family:str}/{id:str}",
    guards=[requires("operator")],
    opt={"rate": "write"},
    status_code=200,
)
async def delete_rule(
    call: NamedDependency[Call], family: FromPath[str], id: FromPath[str]
) -> Success[Message]:
    """Delete a rule, from agents too."""
    async with call.db.transaction() as tx:
        await tx.lock("rules")
        rule = await _find(tx, family, id)
        await store.save(tx, RuleChanged(rule.family, id, rule.name, None))
        call.audit(tx, "delete", "rules", f"{rule.family}/{id}")
    return success(Message("The rule is deleted."))


async def _find(db: Queries, family: str, rule_id: str) -> StoredRule:
    if rule := await store.get(db, family.lower(), rule_id):
        return rule
    raise NotFound("No such rule.")


router = Router("/", tags=["Rules"], route_handlers=[list_rules, get_rule, put_rule, delete_rule])
