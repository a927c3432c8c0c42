"""Compute Engine's discovery document, as google-api-python-client ships it, used as a contract."""

import json
import re
from functools import cache

from googleapiclient.discovery_cache import get_static_doc

from outwait_sandbox.clouds.gcp import batch, logins, masks

_TYPES = {
    "string": str,
    "boolean": bool,
    "integer": int,
    "number": (int, float),
    "array": list,
    "object": dict,
}


@cache
def document():
    return json.loads(get_static_doc("compute", "v1"))


def _resolved(schema):
    return document()["schemas"][schema["$ref"]] if "$ref" in schema else schema


def _member(schema, name):
    member = schema.get("properties", {}).get(name) or schema.get("additionalProperties")
    assert member, f"the contract has no field {name}"
    return _resolved(member)


def check_body(value, schema):
    schema = _resolved(schema)
    assert isinstance(value, _TYPES[schema["type"]]), f"{value!r} is no {schema['type']}"
    assert value in schema.get("enum", [value])
    if schema.get("format") == "uint64":
        assert 0 <= int(value) < 2**64
    for item in value if isinstance(value, list) else ():
        check_body(item, schema["items"])
    for name, item in value.items() if isinstance(value, dict) else ():
        check_body(item, _member(schema, name))


def _check_mask(mask, schema):
    schema = _resolved(schema["items"]) if schema["type"] == "array" else schema
    for name, below in mask.items():
        _check_mask(below, _member(schema, name))


def check_request(request):
    """Return the method of the contract that the request calls."""
    method, arguments = _method_for(request)
    known = document()["parameters"] | method["parameters"]
    # The method's description advises this parameter, though its list has dropped it.
    if "returnPartialSuccess" in method["description"]:
        known = {"returnPartialSuccess": {"type": "boolean"}} | known
    for name, value in {**arguments, **request.url.params}.items():
        assert name in known, f"{method['id']} takes no {name}"
        assert re.fullmatch(known[name].get("pattern", ".*"), value)
        assert known[name]["type"] != "boolean" or value in ("true", "false")
    _check_mask(masks.parse(request.url.params.get("fields", "")), _resolved(method["response"]))
    return method


def _method_for(request):
    for resource in ("instances", "zoneOperations"):
        for method in document()["resources"][resource]["methods"].values():
            path = re.sub(r"\{\+?(\w+)\}", r"(?P<\1>[^/]+)", document()["basePath"] + method["path"])
            if method["httpMethod"] == request.method and (found := re.fullmatch(path, request.url.path)):
                return method, found.groupdict()
    raise AssertionError(f"the contract has no {request.method} {request.url.path}")


def check_calls(cloud):
    """Check every request that a simulated cloud got, and its replies. Return the methods' ids."""
    methods = set()
    for call in cloud.calls:
        if call.request.url.path == f"/{document()['batchPath']}":
            methods |= {check_request(request)["id"] for _, request in batch.unpack(call.request)}
        elif call.request.url.path not in logins.PATHS:
            method = check_request(call.request)
            methods.add(method["id"])
            if call.response.status_code == 200:
                check_body(call.response.json(), method["response"])
    return methods
