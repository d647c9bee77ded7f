"""Queries as the nodes of the kernel's syntax package, under the same type and field names."""

from __future__ import annotations

import itertools
import os
import sys
import weakref
from types import CodeType, FrameType
from typing import Any

from _tarn.channel import ask, channel

_LIBRARY = os.path.dirname(os.path.dirname(__file__)) + os.sep
_STANDARD = os.path.dirname(os.__file__) + os.sep


def is_ours(filename: str) -> bool:
    return filename.startswith(_LIBRARY)


def is_users(filename: str) -> bool:
    return not filename.startswith((_LIBRARY, _STANDARD, "<frozen", "<string>")) and "site-packages" not in filename


def place(code: CodeType, instruction: int, line: int) -> dict[str, Any]:
    """Describes an instruction's place. Columns count UTF-8 bytes, and need Python 3.11."""
    found: dict[str, Any] = {"file": code.co_filename, "line": line}
    if sys.version_info >= (3, 11) and instruction >= 0:
        first, last, start, end = _positions(code)[instruction // 2]
        if first and start is not None:
            found.update(line=first, column=start, endLine=last, endColumn=end)
    return found


_last_positions: tuple[CodeType | None, list[Any]] = (None, [])


def _positions(code: Any) -> list[Any]:
    global _last_positions
    known, positions = _last_positions
    if known is not code:
        positions = list(code.co_positions())
        _last_positions = (code, positions)
    return positions


def here() -> dict[str, Any] | None:
    """The place in the user's code that led to this call."""
    frame: FrameType | None = sys._getframe(1)
    while frame and not is_users(frame.f_code.co_filename):
        frame = frame.f_back
    return place(frame.f_code, frame.f_lasti, frame.f_lineno) if frame else None


class Node:
    """One node. A field holds JSON, nodes, or lists and dicts of them."""

    __slots__ = ("kind", "fields", "at", "__weakref__")

    def __init__(self, kind: str, /, **fields: Any) -> None:
        self.kind = kind
        self.fields = fields
        self.at = here()

    def but(self, **fields: Any) -> Node:
        return Node(self.kind, **{**self.fields, **fields})


class Tag(Node):
    """Marks a DataFrame. It is left out of a tree unless a column was taken from that DataFrame."""

    __slots__ = ("used",)
    _ids = itertools.count(1)

    def __init__(self, relation: Node) -> None:
        super().__init__("Tagged", Input=relation, ID=next(self._ids))
        self.used = False

    def use(self) -> int:
        self.used = True
        return int(self.fields["ID"])


def held(handle: int) -> Node:
    """A relation that the kernel keeps for as long as the node lives."""
    node = Node("held", Handle=handle)
    weakref.finalize(node, channel().released.append, handle)
    return node


def flatten(root: Any) -> dict[str, Any]:
    """Lists each node once, after those that it refers to. It does not recurse, since chains of any length occur."""
    numbers: dict[Node, int] = {}
    listed: list[dict[str, Any]] = []
    missing: list[Node] = []

    def encode(value: Any) -> Any:
        while isinstance(value, Tag) and not value.used:
            value = value.fields["Input"]
        if isinstance(value, Node):
            if value not in numbers:
                missing.append(value)
            return numbers.get(value)
        if isinstance(value, dict):
            return {key: encode(item) for key, item in value.items()}
        if isinstance(value, (list, tuple)):
            return [encode(item) for item in value]
        return value

    encode(root)
    while missing:
        node, waiting = missing[-1], len(missing)
        if node in numbers:
            missing.pop()
            continue
        fields = node.fields if node.kind == "rows" else encode(node.fields)
        if len(missing) == waiting:
            numbers[missing.pop()] = len(listed)
            listed.append({"kind": node.kind, "at": node.at, "fields": fields})
    return {"nodes": listed, "root": encode(root), "at": here()}


def ask_about(call: str, /, **args: Any) -> Any:
    """Calls the kernel with arguments that hold nodes."""
    return ask(call, **flatten(args))
