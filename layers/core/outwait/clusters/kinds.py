"""Every kind of member, by provider and kind. A kind's module is loaded only when a definition names it."""

import importlib

from outwait.fields import field_error, quoted, suggest
from outwait.members import Selector
from outwait.providers import MANIFESTS

# A provider's first kind is its default.
KINDS = {
    provider: {kind: f"outwait.providers.{provider}.{where}" for kind, where in manifest.kinds.items()}
    for provider, manifest in sorted(MANIFESTS.items())
    if manifest.kinds
}


def selector_model(provider: str, kind: str) -> type[Selector]:
    module, _, name = KINDS[provider][kind].rpartition(".")
    model: type[Selector] = getattr(importlib.import_module(module), name)
    return model


def parse_selector(value: object) -> Selector:
    if not isinstance(value, dict):
        raise ValueError("must be an object, such as {provider: aws, region: eu-west-1, tags: {env: dev}}")
    provider = str(value.get("provider") or "").strip().lower()
    if provider not in KINDS:
        problem = f"{quoted(value['provider'])} is not a provider of tiers" if provider else "is required"
        raise field_error("provider", f"{problem}; {suggest(provider, KINDS)}")
    kinds = KINDS[provider]
    kind = str(value.get("kind", next(iter(kinds))) or "").strip().lower()
    if kind not in kinds:
        problem = f"{provider} has no kind {quoted(value['kind'])}" if kind else "has no value"
        raise field_error("kind", f"{problem}; {suggest(kind, kinds)}")
    return selector_model(provider, kind).model_validate({**value, "provider": provider, "kind": kind})
