"""The reference lists outputs from their models, so the models must say what a run really gives."""

import json

import pytest

from outwait.registry import OPERATIONS, operation_class
from tests.support.tampering import event, tampered

each_operation = pytest.mark.parametrize("name", OPERATIONS)


@each_operation
def test_an_output_has_a_model_that_describes_every_key(name):
    model = operation_class(name).output_model

    assert model is not None
    assert [key for key, field in model.model_fields.items() if not field.description] == []


@each_operation
def test_an_examples_output_is_exactly_what_its_model_says(name):
    model = operation_class(name).output_model
    with tampered(name, lambda request, answer: answer(request)) as world:
        output = world.ok(event(name))["output"]

    assert output.keys() <= model.model_json_schema(mode="serialization")["properties"].keys()
    assert model.model_validate_json(json.dumps(output), strict=True).model_dump(mode="json") == output
