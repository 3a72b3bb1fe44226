"""The guard of what a member may do before she has the second factor that is required of her."""

from vedette_runtime.web.guards import requires

ANY_SESSION = requires("session", before_two_factor=True)
