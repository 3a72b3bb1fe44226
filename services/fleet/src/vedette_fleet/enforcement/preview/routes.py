import asyncio

from litestar import Router, post
from litestar.di import NamedDependency
from litestar.params import JSONBody
from msgspec.structs import asdict

from vedette_domain.object_limits import object_limit
from vedette_fleet.enforcement.policies import lifecycle, lint, rules, store
from vedette_fleet.enforcement.policies.conditions import condition_warnings
from vedette_fleet.enforcement.preview import trial
from vedette_fleet.fields import checked_tags
from vedette_fleet.settings import FleetSettings
from vedette_fleet.visibility import acting_for
from vedette_runtime.decoding.bodies import decode_body
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.requests import provide_query
from vedette_runtime.web.responses import success
from vedette_schema.policies import NewPolicy, Policy
from vedette_schema.previews import Preview
from vedette_schema.wire import Success, Timestamp, Wire


class PreviewQuery(Wire):
    since: Timestamp | None = None


@post(
    "/api/policy/preview",
    guards=[requires("analyst")],
    opt={"rate": "list"},
    dependencies={"params": provide_query(PreviewQuery)},
    status_code=200,
)
async def preview_policy(
    call: NamedDependency[Call],
    data: JSONBody[NewPolicy],
    params: NamedDependency[PreviewQuery],
    settings: NamedDependency[FleetSettings],
) -> Success[Preview]:
    """Show whom a policy would have blocked, by your stored events. It changes nothing."""
    rules.check(data.rules, settings, object_limit(call))
    rules.refuse_misplaced_trial(sent := decode_body(call.body, dict))
    data.tags = checked_tags(data.tags, settings)
    is_global = not call.scope(data.org_id)
    data.org_id = org_id = (await acting_for(call, data.org_id)).id
    preview = await trial.preview(call.db, org_id, data, params.since, call.now)
    async with call.db.transaction() as tx:
        draft = Policy(**asdict(data), id="", version="", created_at=tx.now)
        draft.org_id = None if is_global else org_id
        had_one = not is_global and await store.active(tx, org_id) is not None
        preview.replaces = await store.replaced_by(tx, draft)
        reach = await store.reach(tx, draft)
        preview.warnings = (
            ["No agent has all of these tags, so this is the present policy."]
            if data.tags and not reach.matching
            else lifecycle.reach_warnings(draft, reach)
        )
        preview.warnings += await lifecycle.content_warnings(tx, draft, had_one)
    preview.warnings += await asyncio.to_thread(condition_warnings, data.rules)
    preview.warnings += lint.unknown_keys(sent, NewPolicy)
    preview.warnings += [
        f"rules[{index}] is not in the preview, which runs only block_ip rules."
        for index, rule in enumerate(data.rules)
        if rule.enabled and rule.type in ("auto_respond", "custom")
    ]
    return success(preview)


router = Router("/", tags=["Policies"], route_handlers=[preview_policy])
