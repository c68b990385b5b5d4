import pytest

CALC = '''\
def add(a, b):
    """The sum."""
    return a - b


def scale(a, factor):
    """A multiple."""
    check(factor)
    return a * factor


def half(a):
    """One of two parts."""
    return a / 3
'''


@pytest.fixture
def calc(project):
    """`calc.py`, with a bug in its first function and another in its last."""
    path = project / "calc.py"
    path.write_text(CALC)
    return path


@pytest.fixture
def sent(model):
    """`sent(index)`: all the text of one request to the model, by default the last."""

    def text_of(index=-1):
        contents = [message.get("content") or "" for message in model.requests[index]["messages"]]
        return "\n".join(
            each if isinstance(each, str) else "".join(p.get("text", "") for p in each) for each in contents
        )

    return text_of


@pytest.fixture
def notices():
    """`notices(agent)`: a list that fills with what the user is told."""

    def listen(agent):
        heard = []
        agent.events.on("notice", lambda event: heard.append(event.message))
        return heard

    return listen
