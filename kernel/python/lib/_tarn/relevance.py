"""Which of a notebook's cells an update runs: those that may declare something, and those that they may need.

The rest are a person's own queries and experiments, which must not run again on every update. Where the text leaves
doubt, a cell runs.
"""

from __future__ import annotations

import ast
import re
import sys

_PIPELINE_MODULES = ("dlt", "pyspark.pipelines", "databricks.pipelines")
_HARMLESS_MODULES = {
    *sys.stdlib_module_names,
    *"pyspark delta pandas numpy pyarrow scipy sklearn matplotlib seaborn plotly requests faker IPython".split(),
}
_READERS = ("read", "read_stream", "readStream")
_SETS_UP = re.compile(
    r"import\s+\*|sys\.path|os\.environ|conf\.set|widgets\.(text|dropdown|combobox|multiselect)|udf\.register"
    r"|setCurrent|\.config\(|\b(exec|globals)\(|sql\(\s*f?[\"']+\s*(?i:use|set|create\s+(or\s+replace\s+)?temp\w*)\s"
)


class _Cell:
    def __init__(self, text: str) -> None:
        self.text = text
        self.reads: set[str] = set()
        # Names that are used only as in dlt.read, which declares nothing.
        self.read_through: set[str] = set()
        self.changes: set[str] = set()
        self.views: set[str] = set()
        # Names through which something can be declared: the pipelines module, and the project's own imports.
        self.declarers: set[str] = set()
        self.callables: set[str] = set()
        try:
            self._scan(ast.parse(text), top=True)
        except (SyntaxError, ValueError, RecursionError):
            self.reads = self.changes = set(re.findall(r"\w+", text))

    def _scan(self, node: ast.AST, top: bool, local: frozenset[str] = frozenset()) -> None:
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)):
            local |= _locals(node)
        if isinstance(node, ast.Attribute) and node.attr in _READERS and isinstance(node.value, ast.Name):
            self.read_through.add(node.value.id)
            return
        if isinstance(node, ast.Name):
            if isinstance(node.ctx, ast.Load):
                self.reads.update({node.id} - local)
            elif top:
                self.changes.add(node.id)
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            self._scan_import(node, top)
        elif isinstance(node, ast.Global):
            self.changes.update(node.names)
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            self.changes.update([node.name] if top else [])
            self.callables.update([node.name] if top and not node.decorator_list else [])
            top = False
        elif isinstance(node, ast.Assign) and top and _makes_callable(node.value):
            self.callables.update(*map(_root, node.targets))
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "").endswith("TempView"):
            self.views.update(str(arg.value).lower() if isinstance(arg, ast.Constant) else "" for arg in node.args)
        elif isinstance(node, (ast.Subscript, ast.Attribute)) and not isinstance(node.ctx, ast.Load):
            self.changes.update(_root(node) - local)
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            self.changes.update(_changed_by(node.value, top) - local)
        for child in ast.iter_child_nodes(node):
            self._scan(child, top, local)

    def _scan_import(self, node: ast.Import | ast.ImportFrom, top: bool) -> None:
        for alias in node.names:
            path = f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name
            name = alias.asname or alias.name.partition(".")[0]
            self.changes.update([name] if top else [])
            if path.startswith(_PIPELINE_MODULES) or path.partition(".")[0] not in _HARMLESS_MODULES:
                self.declarers.add(name)


def _locals(function: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> set[str]:
    """A function's own names, less any that its decorators or defaults take from outside."""
    own: set[str] = set()
    outside: set[str] = set()
    pending: list[ast.AST] = [function.args, *(function.body if isinstance(function.body, list) else [])]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.arg):
            own.add(node.arg)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            own.add(node.id)
        elif isinstance(node, ast.Global):
            outside.update(node.names)
        elif not isinstance(node, (ast.FunctionDef, ast.ClassDef, ast.Lambda, ast.comprehension)):
            pending.extend(ast.iter_child_nodes(node))
    for part in [function.args, *getattr(function, "decorator_list", [])]:
        outside.update(node.id for node in ast.walk(part) if isinstance(node, ast.Name))
    return own - outside


def _root(node: ast.AST) -> set[str]:
    while isinstance(node, (ast.Subscript, ast.Attribute)):
        node = node.value
    return {node.id} if isinstance(node, ast.Name) else set()


def _makes_callable(value: ast.expr) -> bool:
    """Whether a value may be a function or an object with methods, rather than a DataFrame or a constant."""
    if isinstance(value, ast.Call):
        return bool(_root(value.func) - {"spark"}) and getattr(value.func, "attr", "") not in _READERS
    return isinstance(value, (ast.Lambda, ast.Name, ast.Attribute))


def _changed_by(call: ast.Call, top: bool) -> set[str]:
    """A call whose result is unused is there to change something: its object, or what its function changes."""
    if getattr(call.func, "attr", "") in ("show", "display", "printSchema", "explain", "collect", "count", "head"):
        return set()
    changed = _root(call.func) - {"spark", "dbutils", "print", "display"}
    if isinstance(call.func, ast.Name) and changed:
        changed = changed.union(*map(_root, call.args))
    return changed if top or isinstance(call.func, ast.Attribute) else set()


def needed(texts: list[str]) -> list[bool]:
    cells = [_Cell(text) for text in texts]
    declarers = set().union(*(cell.declarers for cell in cells))
    # After `from project import *`, any call may declare.
    if "*" in declarers:
        return [True] * len(cells)
    declarers |= {"dlt", "dp"}
    for _ in cells:
        declarers = declarers.union(*(cell.callables for cell in cells if cell.reads & declarers))
    chosen = [bool(cell.reads & declarers) for cell in cells]
    if not any(chosen):
        return chosen
    end = len(chosen) - chosen[::-1].index(True)
    for i, cell in enumerate(cells):
        chosen[i] = chosen[i] or bool(_SETS_UP.search(cell.text)) and (i < end or "register" in cell.text)
    return _with_suppliers(cells, chosen)


def _with_suppliers(cells: list[_Cell], chosen: list[bool]) -> list[bool]:
    while True:
        running = [cell for cell, known in zip(cells, chosen, strict=True) if known]
        names = set().union(*(cell.reads | cell.read_through for cell in running))
        text = "\n".join(cell.text for cell in running).lower()
        more = [
            known or bool(cell.changes & names) or any(view in text for view in cell.views)
            for cell, known in zip(cells, chosen, strict=True)
        ]
        if more == chosen:
            return chosen
        chosen = more
