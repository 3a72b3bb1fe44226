"""Account's settings."""

from typing import Annotated, Literal

from vedette_runtime.settings import Settings, about


class AccountSettings(Settings, kw_only=True, frozen=True):
    port: Annotated[int, about("Port to listen on.", least=1, most=65535)] = 3000
    signup: Annotated[
        Literal["invite", "open"], about("Whether anyone may sign up, or only the invited.")
    ] = "invite"
    signups_per_hour: Annotated[int, about("Per address. 0 is no limit.", least=0)] = 20
    max_keys: Annotated[int, about("Live API keys per organisation.", least=1)] = 200
    hash_threads: Annotated[int, about("Passwords hashed at once, 19 MiB each.", least=1)] = 2
    hash_queue: Annotated[int, about("Passwords that may wait for a thread.", least=1)] = 100
