from tenon.testing import Harness, call


def test_the_user_picks_types_or_declines():
    question = call("ask", question="Which?", options=["Go", "C"])
    replies = [question, question, question, call("ask", question="Name?"), "Thanks"]
    answers = ["C", lambda options: options[-1], "Zig", None, "Ada"]
    with Harness(replies=replies, answers=answers, intent="plan") as tenon:
        tenon.prompt("start")
        picked, typed, declined, free = (each["messages"][-1]["content"] for each in tenon.model.requests[1:])
    assert picked.endswith(": C") and typed.endswith(": Zig") and free.endswith(": Ada")
    assert "did not answer" in declined


def test_it_is_not_offered_where_nobody_can_answer(run_tenon, model):
    model.add("Done")
    run_tenon("-p", "go")
    names = [tool["function"]["name"] for tool in model.requests[0]["tools"]]
    assert "todo" in names and "ask" not in names
