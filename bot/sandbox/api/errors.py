"""The API's errors. Whatever its id, each one travels as HTTP 400."""

from enum import IntEnum


class ErrorId(IntEnum):
    BAD_PARAMETER = 400
    ACCESS_TOKEN_REQUIRED = 401
    INVALID_ACCESS_TOKEN = 402
    ACCESS_DENIED = 403
    NO_METHOD = 404
    KEY_REQUIRED = 405
    WRITE_FAILED = 407
    THROTTLE_VIOLATION = 502
    TEMPORARILY_UNAVAILABLE = 503


class ApiError(Exception):
    def __init__(self, error_id: ErrorId, message: str) -> None:
        super().__init__(message)
        self.error_id = error_id

    @property
    def fields(self) -> dict[str, object]:
        return {
            "error_id": self.error_id.value,
            "error_message": str(self),
            "error_name": self.error_id.name.lower(),
        }


def bad_parameter(message: str) -> ApiError:
    return ApiError(ErrorId.BAD_PARAMETER, message)


def blocked_for(seconds: int) -> ApiError:
    return ApiError(
        ErrorId.THROTTLE_VIOLATION,
        f"too many requests from this IP, more requests available in {seconds} seconds",
    )
