"""What users call can be found, and explains itself."""

import ast
import inspect
from dataclasses import fields
from pathlib import Path

import CIMTAnalysisLib as cimt


def test_dir_and_the_editors_stub_show_the_same_names():
    stub = ast.parse(Path(cimt.__file__).with_suffix(".pyi").read_text())
    in_stub = {alias.asname for node in stub.body if isinstance(node, ast.ImportFrom) for alias in node.names}
    assert in_stub | {"__version__"} == set(dir(cimt))
    assert all(getattr(cimt, name).__name__ == name for name in in_stub)


def test_analyze_names_and_describes_every_option():
    options = {field.name for field in fields(cimt.Options)} - {"spacing_is_fallback"}
    assert options < set(inspect.signature(cimt.analyze).parameters)
    assert [name for name in options if f"\n{name} : " not in inspect.getdoc(cimt.analyze)] == []
