from vedette_account.users import people
from vedette_runtime.web.call import Call
from vedette_runtime.web.routing import Routes
from vedette_schema.account import Profile

routes = Routes("Profile")


@routes.get("/api/auth/me", allow="session", rate="lookup")
async def get_profile(call: Call) -> Profile:
    """Show the signed-in user."""
    return people.profile(await people.signed_in(call.db, call.caller), call.caller.org, call.now)
