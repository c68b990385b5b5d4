"""Run-time checks on what handlers return, for authors without a type checker."""

from collections.abc import Mapping, Sequence
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

from tenon.core.errors import TenonError
from tenon.core.spelling import did_you_mean

_hints = cache(get_type_hints)


def check_result(shape: Any, result: Mapping[str, Any]) -> None:
    hints = _hints(shape)
    for key, value in result.items():
        if key not in hints:
            hint = did_you_mean(str(key), hints) or f" It may hold: {', '.join(hints)}."
            raise TenonError(f"the result has an unknown key {key!r}.{hint}")
        _check_value(key, hints[key], value)
    if missing := shape.__required_keys__ - result.keys():
        raise TenonError(f"the result lacks {min(missing)!r}")


def _check_value(key: str, hint: Any, value: object) -> None:
    origin = get_origin(hint)
    arguments = get_args(hint)
    if hint is Any:
        return
    if origin is Literal:
        if value not in arguments:
            raise TenonError(f"{key!r} cannot be {value!r}.{did_you_mean(str(value), arguments)}")
    elif is_typeddict(hint) and isinstance(value, Mapping):
        check_result(hint, value)
    elif origin in (list, Sequence) and isinstance(value, origin) and not isinstance(value, str):
        for item in value:
            _check_value(key, arguments[0], item)
    elif is_typeddict(hint) or origin in (list, Sequence) or not _is_instance(value, hint):
        raise TenonError(f"{key!r} cannot hold a {type(value).__name__}")


def _is_instance(value: object, hint: Any) -> bool:
    origin = get_origin(hint)
    return isinstance(value, get_args(hint) if origin in (Union, UnionType) else origin or hint)
