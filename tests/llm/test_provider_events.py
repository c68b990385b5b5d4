"""What an extension sees of a model call, and a virtual model."""

from tenon.testing import Harness, Reply


def test_headers_responses_and_raw_events_reach_handlers_on_every_attempt():
    responses, events = [], []

    def setup(ctx):
        ctx.on("before_provider_headers", lambda event: {"headers": event.headers | {"x-for": event.model}})
        ctx.on(
            "after_provider_response", lambda event: responses.append((event.status, event.headers["left"]))
        )
        ctx.on("provider_stream", lambda event: events.append(event.data))

        async def aside(cmd, args):
            return (await cmd.complete("And?")).text

        ctx.register_command("/aside", aside)

    busy = Reply(status=429, headers={"Left": "0", "Retry-After": "0"})
    with Harness(setup, replies=[busy, *(Reply(text, headers={"Left": "9"}) for text in "ab")]) as tenon:
        assert (tenon.prompt("Hello").text, tenon.prompt("/aside").text) == ("a", "b")
        assert [headers["x-for"] for headers in tenon.model.headers] == ["custom/scripted"] * 3
    assert responses == [(429, "0"), (200, "9"), (200, "9")]
    assert (
        "".join(choice["delta"].get("content") or "" for each in events for choice in each["choices"]) == "ab"
    )


def test_a_virtual_model_routes_each_request():
    def setup(ctx):
        def route(model, request):
            return request.messages[-1].text.split()[-1]

        ctx.register_provider("auto", route=route, default_model="best")

    with Harness(setup, replies=["a", "b"]) as tenon:
        for text in "/model auto", "Ask custom/small", "Ask custom/large":
            assert not tenon.prompt(text).error
        assert [request["model"] for request in tenon.model.requests] == ["small", "large"]
        assert tenon.agent.model.name == "auto/best"
        assert "circle" in tenon.prompt("Ask auto/best").error
