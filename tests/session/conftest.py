import pytest

from tenon.core.messages import AssistantMessage, Text, ToolCall, ToolResultMessage, Usage, UserMessage
from tenon.session.session import Session


class Talk:
    """Writes conversations into a session."""

    def __init__(self, session):
        self.session = session
        self.calls = 0

    def user(self, text):
        return self.session.append_message(UserMessage(text))

    def reply(self, text, tokens=0, **fields):
        return self.session.append_message(AssistantMessage([Text(text)], usage=Usage(tokens), **fields))

    def turn(self, question, answer="ok"):
        return self.user(question), self.reply(answer)

    def tool(self, name, output, details=None, **arguments):
        self.calls += 1
        call = ToolCall(f"call{self.calls}", name, arguments)
        self.session.append_message(AssistantMessage([call], "tool_use"))
        return self.session.append_message(ToolResultMessage(call.id, name, output, details=details))

    def texts(self):
        return [message.text for message in self.session.context()]

    def restart(self):
        self.session.close()
        self.session = Session.open(self.session.path)
        return self.session


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("TENON_HOME", str(tmp_path / "state"))
    (tmp_path / "talk").mkdir()
    return tmp_path / "talk"


@pytest.fixture
def start(root):
    started = []

    def start(**options):
        started.append(Talk(Session.create(root, **options)))
        return started[-1]

    yield start
    for talk in started:
        talk.session.close()


@pytest.fixture
def talk(start):
    return start()
