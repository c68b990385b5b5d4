import re
import tomllib
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "safety.md").read_text("utf-8")


def blocks(language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", PAGE)


async def test_the_example_rules_give_the_listed_results(drive, project):
    (project / "customers").mkdir()
    (project / "customers/a.csv").touch()
    rules, environment = map(tomllib.loads, blocks("toml"))
    driver = await drive(**rules["permissions"], **environment)
    rows = re.findall(r"(?m)^\| `(.+)` \| (runs|asks|denied) \|$", PAGE)
    assert len(rows) == 6
    for command, expected in rows:
        first_word = (await driver.bash(command)).content.split()[0]
        assert {"Not": "asks", "Denied": "denied"}.get(first_word, "runs") == expected, command


def setup_in(code):
    names = {}
    exec(code, names)
    return names["setup"]


async def test_the_extension_that_deploys(drive):
    driver = await drive(extensions=[setup_in(blocks("python")[0])], allow=["deploy:staging"])
    assert (await driver.use("deploy", target="staging")).content == "deployed staging\n"
    assert "--allow 'deploy:live'" in (await driver.use("deploy", target="live")).content
    assert "Denied by" in (await driver.bash("kubectl delete pod a")).content


async def test_the_extension_that_only_looks(drive, project):
    driver = await drive(extensions=[setup_in(blocks("python")[1])], yes=True, sandbox=True)
    assert (await driver.bash("touch a")).is_error and not (project / "a").exists()


async def test_the_shell_pages_extension(drive):
    [code] = re.findall(r"(?s)```python\n(.*?)```", (DOCS / "shell.md").read_text("utf-8"))
    driver = await drive(extensions=[setup_in(code)])
    assert (await driver.agent.prompt("/sorted b a")).text.split() == ["a", "b"]
