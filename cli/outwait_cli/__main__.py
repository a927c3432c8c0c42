"""The process of the `outwait` command. It sets the interpreter up for a quick start before any import."""

import gc
import os
import sys

from outwait_cli.lazy_import import lazy_import

# httpx would load its own command line, with click, rich and pygments, and its support for HTTP/2
# and for asynchronous calls. It works without them.
_UNUSED_MODULES = ("httpx._main", "httpcore._sync.http2", "httpcore._async.http2", "anyio")
# google-auth, ministack, typer, httpx and pydantic import these at once, for features that few runs use.
_SELDOM_USED_MODULES = ("asyncio", "cryptography.x509", "idna", "importlib.metadata", "subprocess")


def start() -> None:
    # Most objects that a command makes are its modules' own and never die. By default the collector would
    # walk them after every 700 new ones.
    gc.set_threshold(200_000)
    for unused in _UNUSED_MODULES:
        sys.modules.setdefault(unused, None)  # type: ignore[arg-type]
    for seldom_used in _SELDOM_USED_MODULES:
        lazy_import(seldom_used)
    # pydantic would search every installed package for plug-ins, which would also see each secret.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    from outwait_cli.main import main

    main()


if __name__ == "__main__":
    start()
