"""Checks exchanges with a simulated cloud against the provider's OpenAPI document."""

import json
import re

from openapi_schema_validator import OAS30Validator, oas30_format_checker


def _let_references_be_null(schema):
    """OVH marks a reference nullable beside `allOf`, which a strict OpenAPI 3.0.3 validator ignores."""
    if schema.get("nullable") is True and "allOf" in schema:
        return {"anyOf": [{"type": "string", "nullable": True, "enum": [None]}, {"allOf": schema["allOf"]}]}
    return schema


class OpenApi:
    def __init__(self, path, prefix):
        self.document = json.loads(path.read_text(), object_hook=_let_references_be_null)
        self.prefix = prefix

    def check_request(self, request):
        """Raise unless the document describes this request. Returns its "METHOD /path/{template}"."""
        template, operation = self._operation(request)
        parameters = {
            parameter["name"]: parameter
            for parameter in map(self._parameter, operation.get("parameters", []))
            if parameter.get("in") == "query"
        }
        for name, value in request.url.params.multi_items():
            schema = parameters[name]["schema"]
            self._validate(json.loads(value) if schema.get("type") == "boolean" else value, schema)
        if "requestBody" in operation:
            schema = operation["requestBody"]["content"][request.headers["Content-Type"]]["schema"]
            self._validate_closed(json.loads(request.content), schema)
        else:
            assert not request.content, f"{template} takes no body"
        return f"{request.method} {template}"

    def check_reply(self, request, response):
        """Raise unless the document describes this reply. Returns its "METHOD /path/{template}"."""
        template, operation = self._operation(request)
        schema = operation["responses"][str(response.status_code)]["content"]["application/json"]["schema"]
        self._validate_closed(response.json(), schema)
        return f"{request.method} {template}"

    def _parameter(self, given):
        name = given.get("$ref", "").rpartition("/")[2]
        return self.document["components"]["parameters"][name] if name else given

    def _operation(self, request):
        path = request.url.raw_path.decode().partition("?")[0].removeprefix(self.prefix)
        matches = [
            template
            for template in self.document["paths"]
            if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), path)
        ]
        assert matches, f"{path} is not in the published API"
        template = min(matches, key=lambda template: template.count("{"))
        return template, self.document["paths"][template][request.method.lower()]

    def _validate(self, value, schema):
        rooted = {**schema, "components": self.document["components"]}
        OAS30Validator(rooted, format_checker=oas30_format_checker).validate(value)

    def _validate_closed(self, value, schema):
        """The schemas allow any extra key, which would let a misspelt optional one pass."""
        self._validate(value, schema)
        if "$ref" in schema:
            schema = self.document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
        if isinstance(value, dict):
            assert value.keys() <= schema["properties"].keys()


def ovh_api(contracts):
    return OpenApi(contracts / "ovh/ovh-ip.openapi.json", "/1.0")


def aiven_api(contracts):
    return OpenApi(contracts / "aiven/aiven-vpc-service.openapi.json", "/v1")
