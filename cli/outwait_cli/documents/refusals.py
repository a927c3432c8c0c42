"""Several faults in a command's files, reported together."""

from outwait.errors import InvalidRequest


class Refusals(Exception):
    def __init__(self, errors: list[InvalidRequest]) -> None:
        super().__init__("; ".join(error.message for error in errors))
        self.errors = errors
