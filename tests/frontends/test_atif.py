from tenon.frontends.atif import trajectory
from tenon.testing import Reply, call


def test_a_run_becomes_a_trajectory_even_if_it_is_cut_short(run_tenon, model):
    model.add(Reply(call("delegate", prompts=["Look."]), thinking="Ask."), "The child's answer.", "Done.")
    lines = run_tenon("--mode", "json", "go").stdout.encode().splitlines()
    whole = trajectory(lines, "1.0")
    asked, delegated, answered = whole["steps"][-3:]
    assert (asked["source"], asked["message"], answered["message"]) == ("user", "go", "Done.")
    [made] = delegated["tool_calls"]
    [result] = delegated["observation"]["results"]
    assert result["source_call_id"] == made["tool_call_id"] and "child's answer" in result["content"]
    assert delegated["reasoning_content"] == "Ask."
    own = delegated["metrics"]["prompt_tokens"] + answered["metrics"]["prompt_tokens"]
    assert whole["final_metrics"]["total_prompt_tokens"] > own

    cut = trajectory([*lines[:-1], lines[-1][:20]], "1.0")
    assert cut["steps"] == whole["steps"] and cut["final_metrics"]["total_prompt_tokens"] == own
    assert trajectory([], "1.0") is None
