"""Snippets whose likeliest reading loses code, or keeps it beside its rewrite."""

import pytest

from tenon import MergeRefused, merge

# A path, a file, a snippet, what the refusal says, and the replacements that make the reading that was meant.
DOUBTS = {
    "old lines would join a new function": (
        "a.py",
        "def read(path):\n    text = load(path)\n    rows = text.split()\n"
        "    audit(path)\n    close(path)\n\n\n"
        "def write(path):\n    save(path)\n",
        "# ...\ndef read(path):\n    text = load(path)\n    return parse(text)\n\n\n"
        "def parse(text):\n    rows = text.split()\n\n# ...\n",
        "rest of this function",
        {
            "    rows = text.split()\n    audit(path)\n    close(path)\n": (
                "    return parse(text)\ndef parse(text):\n    rows = text.split()\n"
            )
        },
    ),
    "a method is like its sibling": (
        "a.py",
        "class Base:\n    @property\n    def identity(self):\n        raise Missing\n\n\n"
        "class User(Base):\n    def __init__(self, login):\n        self.login = login\n\n"
        "    @property\n    def title(self):\n        return self.login\n",
        "class User(Base):\n    # ...\n\n    @property\n    def identity(self):\n        return self.login\n",
        "rename one",
        {
            "return self.login\n": (
                "return self.login\n    @property\n    def identity(self):\n        return self.login\n"
            ),
        },
    ),
    "a variable loses its last reader": (
        "a.js",
        "function open(props) {\n  warn(props);\n  let first;\n"
        "  if (props.page) {\n    first = props.page;\n  }\n"
        "  track();\n  this.state = {\n    selected: first,\n  };\n}\n",
        "function open(props) {\n  // ...\n  this.state = {\n    selected: props.page ?? 0,\n  };\n}\n",
        "never read",
        {
            "  let first;\n  if (props.page) {\n    first = props.page;\n  }\n": "",
            ": first": ": props.page ?? 0",
        },
    ),
    "a block may have moved": (
        "a.js",
        "function create(config) {\n  if (config.online) {\n    run();\n  }\n  const id = next();\n"
        "  return {\n    id,\n    cancel,\n  };\n}\n",
        "// ...\n    cancel,\n    start() {\n      if (config.online) {\n"
        "        run();\n      }\n    },\n  };\n}\n",
        "moved or copied",
        {
            "  if (config.online) {\n    run();\n  }\n": "",
            "cancel,\n": (
                "cancel,\n    start() {\n      if (config.online) {\n        run();\n      }\n    },\n"
            ),
        },
    ),
    "a hunk is outside the block that is shown": (
        "a.py",
        "def start(job):\n    job.prepare()\n    job.run()\n\n\ndef stop(job):\n"
        "    job.halt(force=False)\n    job.wait()\n",
        "def start(job):\n    # ...\n    job.halt(force=False)\n    log(job)\n    job.wait()\n",
        "not in the block",
        {"    job.wait()": "    log(job)\n    job.wait()"},
    ),
    "a decorator may replace another": (
        "a.py",
        "@patch('clock')\ndef test_one(clock):\n    assert one()\n\n\n"
        "@skip('slow')\ndef test_two():\n    assert two()\n",
        "# ...\n@retry(times=3)\ndef test_two():\n    assert two()\n",
        "replace",
        {"@skip('slow')": "@retry(times=3)"},
    ),
    "a callback has the header of an old one": (
        "a.js",
        "const [items, setItems] = useState([]);\nuseEffect(() => {\n"
        "  api.load(id);\n}, [id]);\nrender(items);\n",
        "// ...\nconst [items, setItems] = useState([]);\nuseEffect(() => {\n"
        "  show(title);\n}, [title]);\n// ...\n",
        "may add a block",
        {"([]);\n": "([]);\nuseEffect(() => {\n  show(title);\n}, [title]);\n"},
    ),
    "a comment says what is replaced": (
        "a.py",
        "def load(path):\n    return parse(path)\n\n\ndef save(items):\n    write(items)\n",
        "# ...\n# Replaces load\ndef read(url):\n    yield from fetch(url)\n\n\n"
        "def save(items):\n    # ...\n",
        "is replaced",
        {
            "def load(path):\n    return parse(path)": (
                "# Replaces load\ndef read(url):\n    yield from fetch(url)"
            ),
        },
    ),
    "a call may be one more": (
        "a.js",
        "const app = express();\napp.use(express.json());\n\nserve(app, 3000);\n",
        "// ...\nconst app = express();\napp.use(express.urlencoded());\n// ...\n",
        "may add a call",
        {"express();\n": "express();\napp.use(express.urlencoded());\n"},
    ),
    "a tag is like an old one": (
        "a.html",
        '<body>\n  <div class="card">\n    <h2>One</h2>\n    <p>First text</p>\n  </div>\n  <hr>\n</body>\n',
        '<!-- ... -->\n  <div class="card">\n    <h2>Two</h2>\n'
        "    <p>Second text</p>\n  </div>\n<!-- ... -->\n",
        "may add a block",
        {"  <hr>": '  <div class="card">\n    <h2>Two</h2>\n    <p>Second text</p>\n  </div>\n  <hr>'},
    ),
    "an import is named like its module": (
        "a.js",
        "import { api } from './api';\n\napi.load();\n",
        "import { log } from './api';\n// ...\n",
        "still use `api`",
        {"import { api }": "import { log } from './api';\nimport { api }"},
    ),
    "two readings keep every rule": (
        "a.md",
        "# Use\n\n```js\nbump(arg, {\n  message: 'v%s',\n}).then(newVersion => {\n"
        "  console.error('version updated!', newVersion)\n})\n```\n\nMore text.\n",
        "// ... existing code ...\n  message: 'v%s',\n})\n"
        "console.error('version updated!', newVersion)\n```\n"
        "// ... existing code ...\n",
        "two ways",
        {"}).then(newVersion => {\n  ": "})\n", "newVersion)\n})\n": "newVersion)\n"},
    ),
    "a Go method has the name of another type's": (
        "a.go",
        "package log\n\nfunc (e *entry) Write(n int) {\n\te.count += n\n\tflush()\n}\n",
        "// ... existing code ...\n\nfunc (j *jsonEntry) Write(n int) {\n\tj.total = n\n\tflush()\n}\n",
        "where it goes",
        {"}\n": "}\nfunc (j *jsonEntry) Write(n int) {\n\tj.total = n\n\tflush()\n}\n"},
    ),
}


def without_blanks(text):
    return [line for line in text.splitlines() if line]


@pytest.mark.parametrize("name", DOUBTS)
def test_the_reading_that_was_meant_is_offered(name):
    path, original, snippet, message, changes = DOUBTS[name]
    with pytest.raises(MergeRefused, match=message) as refusal:
        merge(original, snippet, path)
    expected = original
    for old, new in changes.items():
        expected = expected.replace(old, new)
    assert without_blanks(expected) in map(without_blanks, refusal.value.readings)


def test_a_marker_may_continue_a_macro():
    original = "#define RUN(x) \\\n\tlock(); \\\n\tcheck(x); \\\n\tcall(x); \\\n\tunlock()\n"
    snippet = "#define RUN(x) \\\n\t/* ... existing code ... */ \\\n\tcall(x); \\\n\tlog(x); \\\n\tunlock()\n"
    assert merge(original, snippet, "a.c") == original.replace("\tunlock", "\tlog(x); \\\n\tunlock")


def test_a_decorator_is_not_taken_for_a_quote_from_another_function():
    original = "@patch('clock')\ndef one(clock):\n    run(clock)\n\n\n"
    original += "@skip('slow')\ndef two():\n    check(total)\n    finish()\n"
    with pytest.raises(MergeRefused):
        merge(original, "@patch('clock')\ndef two(clock):\n    check(total)\n    # ...\n", "a.py")
