"""Each provider's connection check, under the name that the first release gave the table."""

from functools import partial

from outwait.registry import CONNECTIONS, check_connection

PROBES = {provider: partial(check_connection, provider) for provider in CONNECTIONS}
