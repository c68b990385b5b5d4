"""What `git diff` prints is applied whole, or not at all."""

import subprocess

import pytest

LIMITS = "LOW = 1\nHIGH = 9\n"


@pytest.fixture
def diff_of(project):
    """`diff_of(line)`: the diff of what a shell line changes, with the change itself taken back."""

    def run(line):
        return subprocess.run(line, shell=True, cwd=project, check=True, capture_output=True).stdout

    (project / "pkg").mkdir()
    (project / "pkg/limits.py").write_text(LIMITS)
    run("git init -q; git add .; git -c user.name=A -c user.email=a@example.org commit -qm Start")
    return lambda line: run(f"{line}; git add -A; git diff --cached; git reset -q --hard")


def test_modes_and_line_endings_are_applied_and_undone(apply, project, diff_of, run_tenon):
    diff = diff_of(r"chmod +x pkg/limits.py; printf 'a\r\nb\r\n' > run.bat; echo a > run.sh; chmod +x run.sh")
    assert apply(diff)[0] == 0
    assert (project / "run.bat").read_bytes() == b"a\r\nb\r\n"
    assert [(project / name).stat().st_mode & 0o100 for name in ("pkg/limits.py", "run.sh", "run.bat")] == [
        64,
        64,
        0,
    ]
    assert run_tenon("undo", bare=True).returncode == 0
    assert not (project / "pkg/limits.py").stat().st_mode & 0o111


def test_a_change_of_line_endings_is_applied(apply, project, diff_of):
    assert apply(diff_of(r"sed -i 's/$/\r/' pkg/limits.py"))[0] == 0
    assert (project / "pkg/limits.py").read_bytes() == LIMITS.replace("\n", "\r\n").encode()


def test_a_diff_with_a_link_changes_nothing(apply, project, diff_of):
    code, _, errors = apply(diff_of("echo X = 1 >> pkg/limits.py; ln -s pkg link"))
    assert code == 1 and "symbolic link" in errors
    assert (project / "pkg/limits.py").read_text() == LIMITS


@pytest.mark.parametrize(
    ("change", "ending"),
    [
        ("sed -i s/9/50000/ pkg/limits.py", b""),
        ("sed -i s/9/50000/ pkg/limits.py", b"\n"),
        ("echo N = 50000 > z.py", b""),
        ("sed -i s/9/8/ pkg/limits.py; echo N = 50000 > z.py", b"\n"),
    ],
)
def test_a_diff_cut_inside_its_last_line_is_refused(apply, project, diff_of, change, ending):
    diff = diff_of(change)
    code, _, errors = apply(diff[:-3] + ending)
    assert code == 1 and "cut off" in errors
    assert apply(diff.removesuffix(b"\n"))[0] == 0


@pytest.mark.parametrize(
    ("change", "made"),
    [
        ("echo 1 > pkg/new.py", "pkg/new.py"),
        ("git mv pkg/limits.py top.py", "top.py"),
        ("echo 1 > new.py", None),
    ],
)
def test_paths_start_at_the_root_even_in_a_subfolder(apply, project, diff_of, monkeypatch, change, made):
    diff = diff_of(change)
    monkeypatch.chdir(project / "pkg")
    code, _, errors = apply(diff)
    assert (project / made).is_file() if made else code == 1 and "--pick" in errors
    assert not (project / "pkg/pkg").exists()
