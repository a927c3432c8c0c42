"""Aiven's error replies."""

import httpx


class Refusal(Exception):
    def __init__(self, status: int, message: str, **extra: str) -> None:
        body = {"errors": [{"message": message, "status": status, **extra}], "message": message}
        self.response = httpx.Response(status, json=body)
