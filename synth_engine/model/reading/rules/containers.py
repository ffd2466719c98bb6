"""The methods of lists, deques, dicts and named tuples."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from synth_engine.model.model import Refusal
from synth_engine.model.paths import MISSING
from synth_engine.model.reading import scalars as s
from synth_engine.model.reading.conversions import (
    from_real,
    items_of,
    to_real,
    truth_of,
    whole_list,
)
from synth_engine.model.reading.flow import call, each_whole, fault, pin, read
from synth_engine.model.reading.items import delete_item, get_item, look_up, set_item
from synth_engine.model.reading.operators import operate
from synth_engine.model.reading.values import (
    Cell,
    Container,
    Either,
    Forgotten,
    Raised,
    new_dict,
    new_list,
)


def method(owner: Any, name: str) -> Callable[..., Any]:
    table = _DICT if isinstance(owner, Container) and owner.is_dict else _LIST
    if rule := table.get(name) or _ANY.get(name):
        return rule
    if table is _LIST and name in _REARRANGING:
        return partial(_rearrange, name)
    raise Refusal(f"there is no rule for the method {name}")


def takes_cases(rule: Any) -> Any:
    """Marks a rule that needs no `Either` among its arguments taken apart for it."""
    rule.takes_cases = True
    return rule


def copy_of(owner: Container) -> Container:
    return Container(owner.cls, Cell(read(owner.cell)), owner.most)


@takes_cases
def _append(owner: Container, item: Any) -> None:
    _extend(owner, (item,))


def _extend(owner: Container, more: Any) -> None:
    held, items = read(owner.cell), items_of(more)
    if isinstance(held, Either):
        # Case by case: merging branches would leave lengths that cannot occur.
        owner.cell.set(Either([(test, _fitted(owner, *own, *items)) for test, own in held.cases]))
    else:
        owner.cell.set(_fitted(owner, *held, *items))


def _fitted(owner: Container, *content: Any) -> tuple[Any, ...]:
    """Less what a deque has no room for."""
    if owner.most is not None and content and isinstance(first := content[0], Forgotten):
        room = owner.most - (len(content) - 1)
        if room < 1:
            whole_list(content)
        content = (Forgotten(first.path, s.minimum(first.count, room)), *content[1:])
    elif owner.most is not None:
        content = content[max(len(content) - owner.most, 0) :]
    return content


_REARRANGING = ("pop", "popleft", "appendleft", "insert", "reverse", "rotate")


def _rearrange(name: str, owner: Container, *arguments: Any) -> Any:
    """By the real method, which moves items without looking at them."""
    items = whole_list(read(owner.cell))
    if name == "pop" and arguments and isinstance(pin(arguments[0]), s.Symbol):
        at = arguments[0] % len(items)
        return each_whole(at, 0, len(items) - 1, partial(_rearrange, name, owner))
    held = deque(items, owner.most) if owner.cls is deque else list(items)
    if arguments and name != "appendleft":
        arguments = (to_real(arguments[0]), *arguments[1:])
    try:
        result = getattr(held, name)(*arguments)
    except IndexError as error:
        raise Raised(IndexError) from error
    owner.cell.set(tuple(held))
    return result


def _matches(owner: Any, wanted: Any) -> list[s.Scalar]:
    return [truth_of(operate("eq", item, wanted)) for item in items_of(owner)]


def _index(owner: Any, wanted: Any) -> s.Scalar:
    tests, place = _matches(owner, wanted), 0
    fault(s.logical_not(s.any_of(tests)), "this raises ValueError")
    for at in reversed(range(len(tests))):
        place = s.where(tests[at], at, place)
    return place


def _remove(owner: Container, wanted: Any) -> None:
    items = items_of(owner)

    def without(at: int) -> None:
        owner.cell.set((*items[:at], *items[at + 1 :]))

    each_whole(_index(owner, wanted), 0, max(len(items) - 1, 0), without)


def _sort(owner: Container, **keywords: Any) -> None:
    owner.cell.set(tuple(items_of(call(sorted, owner, **keywords))))


def entries_of(mapping: Any) -> dict[Any, Any]:
    """Of a dict, or of a sequence of pairs."""
    if isinstance(mapping, Container) and mapping.is_dict:
        return dict(read(mapping.cell))
    return {to_real(key): value for key, value in map(items_of, items_of(mapping))}


def _update(owner: Container, other: Any = (), **named: Any) -> None:
    owner.cell.set({**read(owner.cell), **entries_of(other), **named})


def _pop(owner: Container, key: Any, default: Any = MISSING) -> Any:
    if default is not MISSING and to_real(key) not in read(owner.cell):
        return default
    value = get_item(owner, key)
    delete_item(owner, key)
    return value


def _set_default(owner: Container, key: Any, default: Any = None) -> Any:
    if to_real(key) not in read(owner.cell):
        set_item(owner, key, default)
    return get_item(owner, key)


_ANY: dict[str, Callable[..., Any]] = {
    "copy": takes_cases(copy_of),
    "clear": lambda owner: owner.cell.set({} if owner.is_dict else ()),
    "__getitem__": get_item,
}
_LIST: dict[str, Callable[..., Any]] = {
    "append": _append,
    "extend": _extend,
    "index": _index,
    "count": lambda owner, wanted: sum(_matches(owner, wanted)),
    "remove": _remove,
    "sort": _sort,
    "_replace": lambda owner, **changed: owner._replace(**changed),
    "_asdict": lambda owner: new_dict(owner._asdict()),
}
_DICT: dict[str, Callable[..., Any]] = {
    "get": lambda owner, key, default=None: look_up(owner, key, lambda: default),
    "keys": lambda owner: new_list(items_of(owner)),
    "values": lambda owner: new_list(read(owner.cell).values()),
    "items": lambda owner: new_list((from_real(k), item) for k, item in read(owner.cell).items()),
    "update": _update,
    "pop": _pop,
    "setdefault": _set_default,
}
