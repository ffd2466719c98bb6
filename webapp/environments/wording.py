"""An environment's description in words, for the page and the terminal alike."""

from __future__ import annotations

from typing import Any

Row = tuple[str, str]
_ROLES = {"moving": "", "fixed": "drawn by reset", "record": "only keeps count"}
_SOLVED_BY = {
    "table": "Exact, from its table of transitions",
    "grid": "By policy iteration on a grid",
}


def facts(told: dict[str, Any]) -> list[Row]:
    """`told` is what `describe` gives."""
    real = told["gymnasium_steps_per_second"]
    model, speed = f"No: {told['reason']}", f"{real:,.0f} steps a second in Gymnasium"
    if told["compiled"]:
        fast, draws = told["steps_per_second"], told["draws"]
        model = f"Yes, to {told['operations']:,} operations a step"
        model += f" and {draws} random draw{'s' * (draws > 1)}" if draws else ""
        speed = f"{fast:,.0f} steps a second compiled, and {real:,.0f} in Gymnasium"
    return [
        ("Compiled", model),
        ("Speed", f"{speed}, on one core"),
        ("Episode", f"At most {told['horizon']:,} steps"),
        ("Optimal policy", _SOLVED_BY.get(told["solved_by"], f"None, as {told['why_not_solved']}")),
    ]


def tables(told: dict[str, Any]) -> dict[str, list[Row]]:
    """Names and what is known of each, under their headings."""
    is_choice = told["action_kind"] == "discrete"
    actions = "Actions to choose from" if is_choice else "Actions"
    whole = ", whole" * (told["action_kind"] == "integer")
    found = {
        "Observations": [(each["name"], _range(each)) for each in told["observations"]],
        actions: [
            (each["name"], _number(each["value"]) if is_choice else _range(each) + whole)
            for each in told["actions"]
        ],
        "State": [(each["name"], _variable(each)) for each in told["variables"]],
        "Parameters": [(each["name"], _number(each["value"])) for each in told["parameters"]],
    }
    return {heading: rows for heading, rows in found.items() if rows}


def _number(value: float) -> str:
    return f"{value:zg}".replace("-", "−")


def _range(each: dict[str, Any]) -> str:
    low, high = each["low"], each["high"]
    if low is None:
        return "any number" if high is None else f"at most {_number(high)}"
    return f"at least {_number(low)}" if high is None else f"{_number(low)} to {_number(high)}"


def _variable(each: dict[str, Any]) -> str:
    if each["role"] == "record":
        return _ROLES["record"]
    usual = "an angle" if each["periodic"] else f"usually {_range(each)}"
    return ", ".join(filter(None, [usual, _ROLES[each["role"]]]))
