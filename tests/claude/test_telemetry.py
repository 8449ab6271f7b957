"""A real server, switched on by the standard variables, exports to a collector of the test's own."""

import logging
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from chat.models import Turn
from chat.simulator import HttpError, Reply, ToolUse
from tests.support.server import ProcessServer, shared_database


@pytest.fixture
def collector():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received[self.path] += self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200)
            self.end_headers()

    received = {"/v1/traces": b"", "/v1/metrics": b""}
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}", received
        server.shutdown()


def attributes(holder):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in holder.attributes}


def test_spans_and_histograms_reach_the_exporter_without_any_text(collector, script_for, dana, claude):
    endpoint, received = collector
    asked = ToolUse("get_order", {"order_id": "A-1042"}), ToolUse("secret_tool", {})
    claude.script(
        HttpError(529, message="secret cause"), Reply(*asked), Reply("The secret answer.", id="msg_1")
    )
    env = {**shared_database(), "OTEL_EXPORTER_OTLP_ENDPOINT": endpoint, "CHAT_SIDE_MODEL": "none"}
    server = ProcessServer("serve", "--port", "0", env=env)
    try:
        script = script_for(dana, server.url)
        usage = script.ask("A secret question")["usage"]
        server.process.terminate()
        server.process.wait(30)
    finally:
        server.kill()

    traces = ExportTraceServiceRequest.FromString(received["/v1/traces"])
    *steps, turn = [
        span for one in traces.resource_spans for scope in one.scope_spans for span in scope.spans
    ]
    chat = "chat claude-sonnet-5-5"
    assert [span.name for span in steps] == [
        chat,
        chat,
        "execute_tool get_order",
        "execute_tool unknown",
        chat,
    ]
    assert (turn.name, {span.parent_span_id for span in steps}) == ("invoke_agent orderline", {turn.span_id})
    assert attributes(turn)["gen_ai.conversation.id"] == script.id
    assert attributes(turn)["gen_ai.usage.input_tokens"] == sum(usage.values()) - usage["output_tokens"]
    assert attributes(steps[0])["error.type"] == "overloaded"
    assert "gen_ai.response.id" not in attributes(steps[0])
    assert attributes(steps[-1])["gen_ai.response.id"] == "msg_1"
    assert attributes(steps[-1])["orderline.request.id"] == claude.calls[-1].request_id
    assert attributes(steps[-1])["gen_ai.usage.output_tokens"] == claude.calls[-1].usage["output_tokens"]
    assert attributes(steps[-1])["gen_ai.response.time_to_first_chunk"] > 0

    metrics = ExportMetricsServiceRequest.FromString(received["/v1/metrics"])
    found = {
        metric.name: metric.histogram.data_points
        for one in metrics.resource_metrics
        for scope in one.scope_metrics
        for metric in scope.metrics
    }
    for name, count in (("duration", 3), ("time_to_first_chunk", 2)):
        points = found[f"gen_ai.client.operation.{name}"]
        assert sum(point.count for point in points) == count
        assert {attributes(point)["gen_ai.request.model"] for point in points} == {"claude-sonnet-5-5"}
    assert not any(word in body for body in received.values() for word in (b"secret", b"A-1042", b"dana"))


def test_the_log_carries_ids_and_no_text(api, claude, caplog):
    caplog.set_level(logging.INFO, "chat")
    claude.script(Reply("The secret answer."))
    api.ask("A secret question")
    assert (
        f"conversation={api.id} turn={Turn.objects.get().pk} request={claude.calls[0].request_id}"
        in caplog.text
    )
    assert "secret" not in caplog.text
