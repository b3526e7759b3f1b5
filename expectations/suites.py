"""Builds Great Expectations' expectations from the declared checks, and from a user's own."""

from typing import Any

import great_expectations.expectations as gxe
from great_expectations.expectations.expectation import Expectation
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
from great_expectations.expectations.registry import list_registered_expectation_implementations

from evenhand.core.checks import Check, least_filled
from evenhand.errors import InputError, suggest


def built_in(check: Check, column: str) -> Expectation:
    """The expectation for a check whose values are in `column` of the batch."""
    common: dict[str, Any] = {"severity": "critical" if check.stops else "warning"}
    if check.kind == "rows":
        return gxe.ExpectTableRowCountToBeBetween(min_value=1, **common)
    if check.kind == "exists":
        return gxe.ExpectColumnToExist(column=column, **common)
    if check.kind == "filled":
        return gxe.ExpectColumnValuesToNotBeNull(
            column=column, mostly=least_filled(check), **common
        )
    return gxe.ExpectColumnValuesToBeBetween(
        column=column, min_value=check.low, max_value=check.high, **common
    )


def users_own(declared: dict[str, Any], number: int) -> Expectation:
    """From a `type` with its arguments, which may stand beside it or under `kwargs`."""
    arguments = {key: value for key, value in declared.items() if key not in ("type", "kwargs")}
    arguments |= declared.get("kwargs") or {}
    # Any other result format would quote cells.
    arguments.pop("result_format", None)
    severity = arguments.pop("severity", "critical")
    known = list_registered_expectation_implementations()
    name = str(declared.get("type", ""))
    kind = {known_type.replace("_", ""): known_type for known_type in known}.get(
        name.replace("_", "").lower()
    )
    if kind is None:
        raise InputError(f'expectation {number} has an unknown type "{name}"{suggest(name, known)}')
    try:
        return ExpectationConfiguration(kind, arguments, severity=severity).to_domain_obj()
    except Exception as error:  # Its own errors, pydantic's and plain ones, by type of expectation.
        reason = " ".join(str(error).split())
        raise InputError(f"expectation {number} ({kind}) is not valid: {reason}") from None
