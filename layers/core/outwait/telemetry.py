"""Structured logs and metrics, written to the stream that the runtime was given."""

import itertools
import json
import traceback
from functools import cached_property
from typing import TYPE_CHECKING, Literal, TextIO

from pydantic import ValidationError

from outwait.redaction import Redactor

if TYPE_CHECKING:
    from aws_lambda_powertools import Logger

NAMESPACE = "Outwait"

_logger_numbers = itertools.count()


class Telemetry:
    def __init__(self, stack: str, stream: TextIO | None, redactor: Redactor) -> None:
        """With no stream, nothing is written."""
        self._stack = stack
        self._stream = stream
        self._redactor = redactor

    @cached_property
    def _logger(self) -> "Logger":
        from aws_lambda_powertools import Logger

        # Powertools shares one logger, and so one stream, among all users of a service name. A name of its
        # own keeps this stream apart when several functions run in one process.
        logger = Logger(
            service=f"outwait-{next(_logger_numbers)}", stream=self._stream, utc=True, location=None
        )
        logger.append_keys(service=self._stack)
        return logger

    def log(
        self, message: str, level: Literal["info", "warning", "error"] = "info", **fields: object
    ) -> None:
        if self._stream:
            getattr(self._logger, level)(self._redactor.text(message), extra=fields)

    def log_bug(self, error: Exception, **fields: object) -> None:
        frames = "".join(traceback.format_tb(error.__traceback__))
        # Pydantic's message quotes its input with the middle cut out. The redactor would miss a secret that
        # was shortened like that, so only the title is logged.
        text = error.title if isinstance(error, ValidationError) else error
        self.log(f"Unexpected {type(error).__name__}: {text}", "error", frames=frames, **fields)

    def measure(self, **values: float) -> None:
        """CloudWatch bills each combination of name and dimensions, so the stack is the only dimension."""
        if not self._stream:
            return
        from aws_lambda_powertools.metrics import EphemeralMetrics, MetricUnit

        metrics = EphemeralMetrics(namespace=NAMESPACE, service=self._stack)
        for name, value in values.items():
            metrics.add_metric(
                name, MetricUnit.Seconds if name.endswith("Seconds") else MetricUnit.Count, value
            )
        self._stream.write(json.dumps(metrics.serialize_metric_set(), separators=(",", ":")) + "\n")
        self._stream.flush()
