import os

import pytest

from tenon.core.errors import TenonError
from tenon.session.finding import find_session, list_sessions, open_latest


@pytest.fixture
def sessions(start):
    """Three closed sessions, oldest first."""
    made = []
    for age, text in enumerate(["first", "second\n  line", "third"]):
        talk = start()
        talk.turn(text)
        if age == 0:
            talk.session.set_name("Old name")
            talk.session.set_name("Parser")
        talk.session.close()
        os.utime(talk.session.path, (1000 + age, 1000 + age))
        made.append(talk.session)
    return made


def test_listing_is_latest_first(root, sessions):
    listed = [(each.title, each.name) for each in list_sessions(root)]
    assert listed == [("third", None), ("second line", None), ("first", "Parser")]


def test_another_project_has_none(root, sessions):
    assert (list_sessions(root / "other"), open_latest(root / "other")) == ([], None)


def test_continuing_passes_over_a_session_in_use(root, sessions):
    first, second = open_latest(root), open_latest(root)
    assert (first.id, second.id) == (sessions[2].id, sessions[1].id)
    assert first.id in second.warnings[0]
    first.close()
    second.close()


@pytest.mark.parametrize("left", [b"", b'{"type":"sess', b"\0" * 300])
def test_continuing_passes_over_a_session_that_died_in_its_first_write(root, sessions, left):
    sessions[2].path.write_bytes(left)
    session = open_latest(root)
    session.close()
    assert session.id == sessions[1].id


def test_continuing_does_not_pass_over_a_newer_format(root, sessions):
    sessions[2].path.write_text('{"type":"session","version":9}\n')
    with pytest.raises(TenonError, match="Upgrade"):
        open_latest(root)
    assert len(list_sessions(root)) == 3


def test_finding_by_id_prefix_name_and_path(root, sessions):
    wanted = sessions[0]
    for key in (wanted.id, wanted.id[:7].upper(), "parser", str(wanted.path)):
        assert find_session(root, key) == wanted.path


def test_an_unknown_or_ambiguous_key_is_refused(root, sessions, talk):
    for key in ("zzz", "", "a\0b", "x" * 5000):
        with pytest.raises(TenonError, match="no session"):
            find_session(root, key)
    talk.user("again")
    talk.session.set_name("parser")
    with pytest.raises(TenonError, match="several"):
        find_session(root, "Parser")
