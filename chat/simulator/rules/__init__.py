"""The checks behind every 400 that the simulator gives by itself."""

from ..content import Json
from .blocks import check_content
from .history import check_history
from .options import check_options
from .sent import SentReplies
from .shapes import Rejection, require
from .thinking import check_thinking
from .tools import check_tools

__all__ = ["Rejection", "SentReplies", "check"]


def check(body: Json, betas: list[str], sent: SentReplies) -> None:
    """Raise `Rejection` at the first breach. Later checks rely on the shapes that earlier ones prove."""
    require(body, "The request body must be a JSON object")
    check_options(body, betas)
    check_tools(body, betas)
    check_content(body)
    check_history(body["messages"], sent)
    check_thinking(body, sent)
