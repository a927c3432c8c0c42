from tests.cli.conftest import outwait, stack

__all__ = ["outwait", "stack"]
