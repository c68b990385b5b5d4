import subprocess
import zipfile

import pytest

HELLO = "def setup(ctx):\n    ctx.register_command('/hello', lambda: 'hi')\n"


def wheel(folder, name, code, requires=(), entry_points=""):
    path, info = folder / f"{name}-1.0-py3-none-any.whl", f"{name}-1.0.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"{name}.py", code)
        archive.writestr(f"{info}/METADATA", metadata + "".join(f"Requires-Dist: {r}\n" for r in requires))
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{info}/entry_points.txt", entry_points)
        archive.writestr(f"{info}/RECORD", "")
    return path


@pytest.fixture
def tenon(run_tenon):
    return lambda *arguments: run_tenon(*arguments, bare=True)


@pytest.fixture
def greeting(tmp_path, monkeypatch):
    """A requirement that installs with no network."""
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    return "greeting @ " + wheel(tmp_path, "greeting", "WORD = 'hi'").as_uri()


USES_GREETING = "import greeting\n" + HELLO.replace("'hi'", "greeting.WORD")


def test_a_file_installs_with_its_dependencies_and_goes_with_them(tenon, tmp_path, greeting, home):
    header = f'# /// script\n# dependencies = ["tenon-agent", "{greeting}"]\n# ///\n'
    (tmp_path / "hello.py").write_text(header + USES_GREETING, newline="\r\n")
    assert tenon("install", tmp_path / "hello.py").stdout == "Installed hello.\n  took extension hello\n"
    assert tenon("-p", "/hello").stdout == "hi\n"
    assert tenon("list").stdout.startswith("hello  installed from")
    assert tenon("remove", "hello").returncode == 0
    assert list((home / "packages").iterdir()) == []


def test_a_package_installs_through_its_entry_point(tenon, tmp_path, greeting):
    entry = "[tenon.extensions]\nhello = hello_ext:setup\n"
    package = wheel(tmp_path, "hello_ext", USES_GREETING, ["tenon-agent>=0.1", greeting], entry)
    assert tenon("install", package).returncode == 0
    assert tenon("-p", "/hello").stdout == "hi\n"


def test_a_git_url_installs_at_a_tag(tenon, tmp_path):
    repository = tmp_path / "hello.git"
    repository.mkdir()
    (repository / "hello.py").write_text(HELLO)
    commit = "git -c user.name=t -c user.email=t@example.com commit -qam x"
    script = f"git init -q && git add . && {commit} && git tag v1 && echo 'raise' > hello.py && {commit}"
    subprocess.run(script, shell=True, check=True, cwd=repository)
    assert (
        tenon("install", f"git+{repository.as_uri()}@v1").stdout
        == "Installed hello.\n  took extension hello\n"
    )
    assert tenon("-p", "/hello").stdout == "hi\n"


def test_what_is_no_extension_leaves_nothing_behind(tenon, tmp_path, greeting, home):
    (home / "extensions").mkdir()
    (home / "extensions/mine.py").write_text(HELLO)
    for arguments, cause in [
        (("install", "./missing.py"), "does not exist"),
        (("install", greeting), "no entry point"),
        (("remove", "mine"), "installed nothing called"),
    ]:
        done = tenon(*arguments)
        assert (done.returncode, cause in done.stderr) == (1, True), done.stderr
    assert list((home / "packages").iterdir()) == []
    assert (home / "extensions/mine.py").exists()


def test_the_project_has_no_say_in_an_install(tenon, tmp_path, project, greeting):
    (project / "uv.toml").write_text('required-version = "==0.0.1"\n')
    (project / "pip.py").write_text("raise SystemExit('The project ran')\n")
    (tmp_path / "hello.py").write_text(f'# /// script\n# dependencies = ["{greeting}"]\n# ///\n{HELLO}')
    assert tenon("install", tmp_path / "hello.py").stdout == "Installed hello.\n  took extension hello\n"
