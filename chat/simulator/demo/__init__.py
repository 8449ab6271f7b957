"""Answers made by simple rules, for calls that nobody scripted."""

from .side import answer_side_call
from .support import answer_main_call

__all__ = ["answer_main_call", "answer_side_call"]
