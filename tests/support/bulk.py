"""Keep the telling cases of a parametrized test in `make test`, and leave the rest to `make test-large`."""

import pytest


def large_but(quick, values):
    """The values of one argument, each marked `large` unless it is among the `quick`."""
    return [pytest.param(value, marks=() if value in quick else pytest.mark.large) for value in values]
