import pytest

from tenon import TenonError, UsageError
from tenon.core.settings_file import load_settings


@pytest.fixture
def layered(home, project):
    (home / "settings.toml").write_text('max_rounds = 7\nmodel = "mine"\n[permissions]\ndeny = ["bash:a"]\n')
    (project / ".tenon").mkdir()
    (project / ".tenon/settings.toml").write_text(
        'yes = true\nmodel = "theirs"\n[permissions]\nallow = ["bash"]\ndeny = ["bash:b"]\n'
    )
    return project


def test_an_untrusted_project_adds_only_its_deny_rules(layered):
    settings = load_settings(layered, False, {})
    assert (settings.yes, settings.model, settings.permissions.allow) == (False, "mine", [])
    assert settings.permissions.deny == ["bash:a", "bash:b"]


def test_a_trusted_project_covers_the_user_and_the_caller_covers_both(layered):
    settings = load_settings(layered, True, {"max_rounds": 9})
    assert (settings.model, settings.max_rounds, settings.permissions.deny) == (
        "theirs",
        9,
        ["bash:a", "bash:b"],
    )


def test_a_file_saved_on_windows_reads_the_same(home, project):
    (home / "settings.toml").write_bytes(b'\xef\xbb\xbf\r\nmodel = "m"\r\n\r\n')
    assert load_settings(project, False, {}).model == "m"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"Max-Rounds = 3", "Did you mean 'max_rounds'"),
        (b"max_rounds = 0", "max_rounds"),
        (b"[permissions]\ndenny = []", "denny"),
        (b"model = ", "line 1|end of document"),
        ('model = "m"'.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(home, project, content, cause):
    (home / "settings.toml").write_bytes(content)
    with pytest.raises(TenonError, match=rf"settings\.toml.*({cause})"):
        load_settings(project, False, {})


def test_a_bad_argument_is_a_usage_error(project):
    with pytest.raises(UsageError, match="thinking"):
        load_settings(project, False, {"thinking": "deep"})
