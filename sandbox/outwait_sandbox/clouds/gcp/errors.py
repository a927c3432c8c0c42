"""Google's error replies."""

import httpx


class ApiError(Exception):
    def __init__(self, status: int, reason: str, message: str) -> None:
        super().__init__(message)
        domain = "usageLimits" if reason == "rateLimitExceeded" else "global"
        errors = [{"message": message, "domain": domain, "reason": reason}]
        self.response = httpx.Response(
            status, json={"error": {"code": status, "message": message, "errors": errors}}
        )


def invalid(field: str, value: object, problem: str = "") -> ApiError:
    return ApiError(400, "invalid", f"Invalid value for field '{field}': '{value}'. {problem}".strip())


def not_found(path: str) -> ApiError:
    return ApiError(404, "notFound", f"The resource '{path}' was not found")
