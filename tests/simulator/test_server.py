import subprocess
import sys

import anthropic
import pytest

from chat.simulator import Gate, HttpError, RawBody, Reply, Simulator, Stall

from .helpers import request, send, user, wait_until


def answer(sdk, **options):
    return send(sdk, request(**options))["content"][0]["text"]


def test_the_queue_comes_first_then_always_and_a_reset_brings_back_the_demo(sim, sdk):
    sim.script(Reply("one"), Reply("two"))
    sim.always(lambda body: Reply(body["model"]))
    assert [answer(sdk, model="local") for _ in range(4)] == ["one", "two", "local", "local"]
    sim.script(Reply("forgotten"))
    sim.reset()
    assert answer(sdk).startswith("*Simulated reply.*")
    assert len(sim.calls) == 1


def test_side_calls_are_scripted_and_counted_apart(sim, sdk):
    sim.script(Reply("main"))
    sim.script_side(Reply("side"))
    assert (answer(sdk, tools=[]), answer(sdk)) == ("side", "main")
    assert (len(sim.calls), len(sim.side_calls)) == (1, 1)


def test_a_rejected_request_is_recorded_and_uses_no_script(sim, sdk):
    sim.script(Reply("kept"))
    with pytest.raises(anthropic.BadRequestError):
        answer(sdk, colour="red")
    assert answer(sdk) == "kept"
    assert [call.status for call in sim.calls] == [400, 200]


def test_a_scripted_error_has_its_type_code_and_headers(sim, sdk):
    sim.script(HttpError(429, retry_after=7, code="enforced_spend_limit_reached"))
    with pytest.raises(anthropic.RateLimitError) as caught:
        answer(sdk)
    error = caught.value
    assert (error.type, error.request_id) == ("rate_limit_error", sim.calls[0].request_id)
    assert error.response.headers["retry-after"] == "7"
    assert error.body["error"]["details"]["error_code"] == "enforced_spend_limit_reached"
    assert sim.rejections == []


def test_a_raw_body_is_sent_as_it_is(sim, sdk):
    sim.script(RawBody("<h1>Proxy</h1>"))
    with sdk.messages.with_streaming_response.create(**request(), stream=True) as response:
        assert (response.read(), response.headers["content-type"]) == (b"<h1>Proxy</h1>", "text/html")


def test_a_failing_script_gives_a_500_that_names_the_cause(sim, sdk):
    sim.always(lambda body: body["missing"])
    with pytest.raises(anthropic.InternalServerError, match="KeyError"):
        answer(sdk)


def test_the_beta_path_is_served(sim, sdk):
    assert sdk.beta.messages.create(**request(), extra_query={"beta": "true"}).stop_reason == "end_turn"
    assert sim.calls[0].path == "/v1/messages?beta=true"


def test_a_missing_key_and_a_wrong_path_are_refused(sim, sdk):
    with pytest.raises(anthropic.AuthenticationError):
        sdk.messages.create(**request(), extra_headers={"Authorization": "Bearer"})
    with pytest.raises(anthropic.NotFoundError, match="not_found_error"):
        sdk.with_options(base_url=f"{sim.url}/v1").messages.create(**request())


def test_bodies_are_accepted_up_to_32_mb(sim, sdk):
    sim.script(Reply("Read"))
    assert answer(sdk, messages=[user("x" * 31 * 2**20)]) == "Read"
    with pytest.raises(anthropic.APIStatusError, match="request_too_large"):
        answer(sdk, messages=[user("x" * 32 * 2**20)])


def test_a_reset_opens_gates_and_cuts_stalls(sim, sdk):
    sim.script(Reply(Gate(), "a", Gate()), Reply(fault=Stall()))
    with sdk.messages.stream(**request()) as gated, sdk.messages.stream(**request()) as stalled:
        assert sim.open_streams == 2
        sim.reset()
        assert gated.get_final_text() == "a"
        with pytest.raises(anthropic.APIConnectionError):
            stalled.until_done()
    wait_until(lambda: sim.open_streams == 0)


def test_stopping_does_not_wait_for_a_stalled_stream(sdk):
    with Simulator() as simulator:
        simulator.script(Reply(fault=Stall()))
        with sdk.with_options(base_url=simulator.url).messages.stream(**request()):
            simulator.stop()
            assert (simulator.open_streams, simulator.calls[0].cut_off) == (0, False)


def test_nothing_is_kept_without_recording(sdk):
    with Simulator(record=False) as simulator:
        assert answer(sdk.with_options(base_url=simulator.url))
        assert simulator.calls == []


def test_it_runs_from_the_command_line(sdk):
    with subprocess.Popen(
        [sys.executable, "-m", "chat.simulator"], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            url = process.stdout.readline().split()[-1]
            assert answer(sdk.with_options(base_url=url)).startswith("*Simulated reply.*")
        finally:
            process.terminate()
