"""Reads what the simulator was sent."""

import json


def blocks(call, kind):
    return [
        block for message in call.body["messages"] for block in message["content"] if block["type"] == kind
    ]


def tool_results(call):
    """Each result as (is_error, data)."""
    return [(block["is_error"], json.loads(block["content"])) for block in blocks(call, "tool_result")]


def dialogue(call):
    """The text of the request as (role, text), without the server's own blocks."""
    return [
        (message["role"], block["text"])
        for message in call.body["messages"]
        for block in message["content"]
        if block["type"] == "text" and not (message["role"] == "user" and block["text"].startswith("<"))
    ]
