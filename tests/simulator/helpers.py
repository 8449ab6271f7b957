import json
import time

import anthropic
import pytest

MODEL = "claude-sonnet-5-5"


def tool(name="get_order", **extra):
    return {"name": name, "input_schema": {"type": "object"}, **extra}


def text(words, **extra):
    return {"type": "text", "text": words, **extra}


def _message(role, blocks):
    return {"role": role, "content": [text(block) if isinstance(block, str) else block for block in blocks]}


def user(*blocks):
    return _message("user", blocks)


def assistant(*blocks):
    return _message("assistant", blocks)


def use(call_id="t1", **extra):
    return {"type": "tool_use", "id": call_id, "name": "get_order", "input": {}, **extra}


def result(call_id="t1", content="ok", **extra):
    return {"type": "tool_result", "tool_use_id": call_id, "content": content, **extra}


def request(*messages, **options):
    return {
        "model": MODEL,
        "max_tokens": 2048,
        "messages": list(messages) or [user("Hi")],
        "tools": [tool()],
        **options,
    }


def send(sdk, body):
    """Post the body exactly as it is, and return the reply as it came."""
    body = dict(body)
    headers = {"anthropic-beta": body.pop("beta")} if "beta" in body else {}
    return sdk.post("/v1/messages", body=body, cast_to=object, options={"headers": headers})


def wire(sdk, **options):
    with sdk.messages.with_streaming_response.create(**request(**options), stream=True) as response:
        return response.read()


def events(sdk, **options):
    return [json.loads(line[6:]) for line in wire(sdk, **options).split(b"\n") if line.startswith(b"data: ")]


def wait_until(condition):
    deadline = time.monotonic() + 5
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.002)


def assert_refused(sim, sdk, body, words):
    with pytest.raises(anthropic.BadRequestError) as caught:
        send(sdk, body)
    assert caught.value.type == "invalid_request_error"
    assert words in sim.rejections[-1]
    assert caught.value.body["error"]["message"] == sim.rejections[-1]
