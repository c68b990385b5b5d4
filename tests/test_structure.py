"""The shape of the source: what import-linter and the type checker cannot see."""

import ast
import re
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import tenon

SOURCE = Path(tenon.__file__).parent
MOST_DEFERRED_IMPORTS = 40
TREES = {
    ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_bytes()
    )
    for path in sorted(SOURCE.rglob("*.py"))
}


def own_imports(node, deferred=False):
    """Each import of one of Tenon's modules that really runs, and whether it stands in a function."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.ImportFrom) and child.module.partition(".")[0] == "tenon":
            submodules = {f"{child.module}.{alias.name}" for alias in child.names} & TREES.keys()
            yield from ((module, deferred) for module in submodules or [child.module])
        elif isinstance(child, ast.Import):
            yield from ((alias.name, deferred) for alias in child.names if alias.name in TREES)
        elif not (isinstance(child, ast.If) and ast.unparse(child.test) == "TYPE_CHECKING"):
            yield from own_imports(
                child, deferred or isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef)
            )


IMPORTS = {name: list(own_imports(tree)) for name, tree in TREES.items()}


def repeated(pairs):
    homes = defaultdict(list)
    for name, module in pairs:
        homes[name].append(module)
    return {name: modules for name, modules in homes.items() if len(modules) > 1}


def test_few_imports_are_deferred():
    deferred = [(name, module) for name in IMPORTS for module, later in IMPORTS[name] if later]
    assert len(deferred) <= MOST_DEFERRED_IMPORTS, deferred


def test_no_import_leads_back_even_if_deferred():
    graph = {name: [module for module, _ in imports] for name, imports in IMPORTS.items()}
    TopologicalSorter(graph).prepare()  # raises CycleError


def test_only_the_top_layers_import_from_the_package_root():
    """Through it, a module could reach a layer above its own."""
    importers = [name for name in IMPORTS if any(module == "tenon" for module, _ in IMPORTS[name])]
    top = ("tenon.bundled", "tenon.cli", "tenon.frontends", "tenon.harbor")
    assert [name for name in importers if not name.startswith(top)] == []


def test_no_two_files_have_the_same_name():
    files = [path for path in SOURCE.rglob("*.py") if path.name != "__init__.py"]
    assert repeated((path.name, str(path.relative_to(SOURCE))) for path in files) == {}


def test_no_two_types_have_the_same_name():
    classes = [(node, name) for name, tree in TREES.items() for node in tree.body]
    names = repeated(
        (node.name.lstrip("_"), name) for node, name in classes if isinstance(node, ast.ClassDef)
    )
    assert names.keys() == {"Text"}, names  # `tenon.Text` and `tenon.tui.Text` were both released


def test_the_architecture_page_names_files_that_exist():
    page = (SOURCE.parents[1] / "docs/architecture.md").read_text()
    paths = re.findall(r"`(\w+/[\w/]+\.py)`", page)
    assert paths and [path for path in paths if not (SOURCE / path).exists()] == []
