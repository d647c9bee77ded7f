"""Errors that name what is unknown or unsupported."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from pyspark.errors import PySparkNotImplementedError, PySparkTypeError


def unsupported(feature: str, hint: str = "") -> NoReturn:
    from _tarn.guards import warn_if_hidden

    error = PySparkNotImplementedError(f"Tarn does not support {feature}. {hint}".strip(), "UNSUPPORTED_FEATURE")
    warn_if_hidden(error)
    raise error


def refusing(feature: str, hint: str = "") -> Callable[..., NoReturn]:
    """A function that can be imported, and refuses when it is called."""

    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        unsupported(feature, hint)

    return refuse


class _Refusing(type):
    def __call__(cls, *args: Any, **kwargs: Any) -> NoReturn:
        unsupported(cls.__name__)

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        unsupported(cls.__name__)


def placeholder(name: str) -> Any:
    """A class that can be imported, named in annotations and subclassed, and refuses any other use."""
    return _Refusing(name, (), {})


def suggestion(name: str, known: Iterable[str]) -> str:
    import difflib

    nearest = difflib.get_close_matches(name, [each for each in known if not each.startswith("__")], n=1)
    return f" Did you mean `{nearest[0]}`?" if nearest else ""


def check_keywords(function: str, given: Iterable[str], known: Iterable[str]) -> None:
    known = list(known)
    for name in given:
        if name not in known:
            raise PySparkTypeError(f"{function}() has no keyword `{name}`.{suggestion(name, known)}", "UNKNOWN_KEYWORD")
