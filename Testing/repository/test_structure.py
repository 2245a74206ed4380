"""Rules for the package as a whole. Its layers, and circles between folders, are checked by `lint-imports`."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

PACKAGE = Path(__file__).parents[2] / "CIMTAnalysisLib"


def test_no_class_name_stands_twice():
    trees = [ast.parse(path.read_bytes()) for path in PACKAGE.rglob("*.py")]
    names = Counter(node.name for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ClassDef))
    assert names["Clip"] == 1
    assert [name for name, count in names.items() if count > 1] == []


def test_no_module_imports_itself_through_others():
    """Imports inside functions and under TYPE_CHECKING count too. A circle raises an error that lists it."""
    graph = grimp.build_graph(PACKAGE.name, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(TopologicalSorter(imports).static_order())
    assert order.index("CIMTAnalysisLib.clip.model") < order.index("CIMTAnalysisLib.clip.reading")
