from tenon import UserMessage
from tenon.prompt import Context, Group, History, System, render

tree = Group(
    System("You review code."),
    System("Prefer small functions.\n" * 500, name="style guide", priority=1),
    Context("FAILED test_login\n" * 500, name="test log", priority=2, truncate=True),
    History([UserMessage("Why do the tests fail?")], priority=3),
)
prompt = render(tree, budget=1000)
print(list(prompt.sections), prompt.tokens <= 1000)
print([(each.name, each.whole) for each in prompt.dropped])
