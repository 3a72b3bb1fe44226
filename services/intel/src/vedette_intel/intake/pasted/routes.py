import asyncio

from litestar import Router, post
from litestar.di import NamedDependency
from litestar.params import JSONBody

from vedette_intel.indicators.context.audience import Audience
from vedette_intel.indicators.lookup import Lookups
from vedette_intel.indicators.marked.visibility import reader
from vedette_intel.intake.pasted import reading
from vedette_runtime.errors import Invalid
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.responses import success
from vedette_schema.intel import Lookup, PastedText
from vedette_schema.wire import Success

_MAX_VALUES = 1000


@post(
    "/api/iocs/extract",
    guards=[requires("feed")],
    opt={"rate": "lookup", "queued": True},
    status_code=200,
)
async def look_up_text(
    call: NamedDependency[Call], data: JSONBody[PastedText], lookups: NamedDependency[Lookups]
) -> Success[list[Lookup]]:
    """Find as many as 1,000 indicators in a text, and look each up once. Nothing is stored.

    First come those that an import would take, known or not. Then come the text's other values,
    if they are stored or listed.
    """
    stated = {each.value: each for each in await asyncio.to_thread(reading.stated, data.text)}
    mentioned = await asyncio.to_thread(reading.mentioned, data.text)
    asked = stated | {each.value: each for each in mentioned}
    if len(asked) > _MAX_VALUES:
        raise Invalid(
            f"text: holds {len(asked):,} values, more than the limit of {_MAX_VALUES:,}. "
            "Send it in parts, or use `vedette scan`."
        )
    answers = await lookups.all_in_context(list(asked.values()), Audience.of(call), reader(call))
    return success([each for each in answers if each.value in stated or _is_known(each)])


def _is_known(answer: Lookup) -> bool:
    return answer.status != "unknown" or answer.covered_by is not None


router = Router("/", tags=["Indicators"], route_handlers=[look_up_text])
