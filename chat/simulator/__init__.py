"""A strict stand-in for Anthropic's Messages API, for tests and the demo. It is not a model."""

from .calls import Call
from .replies import (
    Block,
    CleanClose,
    Cut,
    ErrorEvent,
    Event,
    Gate,
    HttpError,
    Pause,
    RawBody,
    Reply,
    Stall,
    Text,
    Thinking,
    ToolUse,
)
from .server import Simulator, serve_forever

__all__ = [
    "Block",
    "Call",
    "CleanClose",
    "Cut",
    "ErrorEvent",
    "Event",
    "Gate",
    "HttpError",
    "Pause",
    "RawBody",
    "Reply",
    "Simulator",
    "Stall",
    "Text",
    "Thinking",
    "ToolUse",
    "serve_forever",
]
