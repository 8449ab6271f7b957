"""A Messages API that does nothing but keep time, so that it can share a core with the driver.

Each delta is a word that carries its number and the time of its sending. The latest question chooses the
reply with `deltas=N`, `pace=MS`, `wait=MS` and `shape=NAME`; one that names an order gets a lookup first.
"""

import asyncio
import json
import re
import socket
import sys
import time

import uvloop

DELTAS, PACE_MS = 240, 25
STAMP = re.compile(r"w(\d+)t(\d+)")


def now_us():
    return time.monotonic_ns() // 1000


def prose(number):
    """Like a support answer: paragraphs, a few bold words, and a list every so often."""
    place = number % 80
    if place == 0 and number:
        return "\n\n%s"
    if place in (40, 50, 60, 70):
        return ".\n\n- %s" if place == 40 else "\n- %s"
    return " **%s**" if place == 20 else ". %s" if place % 12 == 11 else " %s" if number else "%s"


def table(number):
    return "| a | b | c |\n|---|---|---|\n| %s" if not number else " | %s" if number % 3 else " |\n| %s"


SHAPES = {
    "prose": prose,
    "paragraph": lambda number: " %s" if number else "%s",
    "table": table,
    "code": lambda number: "```\n%s" if not number else " %s" if number % 8 else "\n%s",
}


def chunk(*events):
    data = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events).encode()
    return b"%x\r\n%s\r\n" % (len(data), data)


def opening(block):
    usage = {"input_tokens": 1500, "output_tokens": 1}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "paced", "usage": usage}
    return (
        b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
        + chunk(
            {"type": "message_start", "message": {**message, "content": []}},
            {"type": "content_block_start", "index": 0, "content_block": block},
        )
    )


def ending(stop_reason, tokens):
    usage = {"output_tokens": tokens}
    events = [
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage},
        {"type": "message_stop"},
    ]
    return chunk(*events) + b"0\r\n\r\n"


def text_delta(text):
    data = (
        'event: content_block_delta\ndata: {"type":"content_block_delta","index":0,'
        f'"delta":{{"type":"text_delta","text":{json.dumps(text)}}}}}\n\n'
    ).encode()
    return b"%x\r\n%s\r\n" % (len(data), data)


TEXT = opening({"type": "text", "text": ""})


class Connection(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport, self.received, self.loop = transport, b"", asyncio.get_running_loop()

    def data_received(self, data):
        self.received += data
        head, _, body = self.received.partition(b"\r\n\r\n")
        if (length := re.search(rb"(?i)content-length: (\d+)", head)) and len(body) >= int(length[1]):
            self.received = b""
            self.answer(json.loads(body))

    def answer(self, request):
        if "format" in request.get("output_config", {}):
            title = text_delta('{"title": "A question", "topic": "other"}')
            self.transport.write(TEXT + title + ending("end_turn", 12))
            return
        asked = json.dumps(request["messages"][-1])
        looked_up = "tool_result" in asked or "<order_lookup" in asked
        if "tool_result" in asked:
            asked = json.dumps(request["messages"][-3])
        wishes = dict(re.findall(r"\b(deltas|pace|wait|shape)=(\w+)", asked))
        self.deltas, self.pace = int(wishes.get("deltas", DELTAS)), int(wishes.get("pace", PACE_MS)) / 1000
        self.shape, wait = SHAPES[wishes.get("shape", "prose")], int(wishes.get("wait", 0)) / 1000
        order = not looked_up and re.search(r"A-\d+|my parcel", asked)
        self.loop.call_later(wait, self.look_up if order else self.begin)

    def look_up(self):
        block = {"type": "tool_use", "id": f"toolu_{now_us()}", "name": "get_order"}
        self.transport.write(opening({**block, "input": {"order_id": "A-1042"}}) + ending("tool_use", 20))

    def begin(self):
        self.transport.write(TEXT)
        self.send(0, self.loop.time())

    def send(self, number, due):
        if self.transport.is_closing():
            return
        data = text_delta(self.shape(number) % f"w{number}t{now_us()}")
        if number + 1 == self.deltas:
            self.transport.write(data + ending("end_turn", self.deltas))
        else:
            self.transport.write(data)
            self.loop.call_at(due + self.pace, self.send, number + 1, due + self.pace)


async def serve(port):
    listener = socket.create_server(("127.0.0.1", port), backlog=4096)
    server = await asyncio.get_running_loop().create_server(Connection, sock=listener, backlog=4096)
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(serve(int(sys.argv[1])))
