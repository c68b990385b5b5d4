import re
import tomllib
from pathlib import Path

PAGE = (Path(__file__).parents[2] / "docs/safety.md").read_text("utf-8")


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


def test_the_python_example_runs():
    [example] = blocks("python")
    exec(example, {})
