"""Plain values into validated objects, with errors that name the key and the fix."""

import difflib
from typing import Any, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from stylezoo.errors import StylezooError


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, defer_build=True)


def merged(*layers: dict[str, Any]) -> dict[str, Any]:
    """Later layers win, key by key and at any depth."""
    result: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            both_maps = isinstance(value, dict) and isinstance(result.get(key), dict)
            result[key] = merged(result[key], value) if both_maps else value
    return result


def _keys(annotation: Any) -> set[str]:
    if isinstance(annotation, type) and issubclass(annotation, Strict):
        fields = annotation.model_fields
        return set(fields).union(*(_keys(field.annotation) for field in fields.values()))
    return set().union(*map(_keys, get_args(annotation)))


def validate[S: Strict](
    schema: type[S], values: Any, file: object, *section: str, also: type[Strict] = Strict
) -> S:
    """`values` as a `schema`. For an unknown key, the keys of `also` are suggested too."""
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        # A misspelt key also leaves the right one missing; the misspelling is the cause.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        location = [*section, *(str(part) for part in first["loc"] if part != "[key]")]
        problem = first["msg"].removeprefix("Value error, ")
        if first["type"] == "extra_forbidden":
            known = (_keys(schema) | _keys(also)) - {location[-1]}
            near = difflib.get_close_matches(location[-1], known, n=1)
            problem = "unknown key; " + (f"did you mean {near[0]}?" if near else "remove it")
        elif not isinstance(first["input"], dict):
            problem += f", not {first['input']!r}"
        raise StylezooError(f"{file}: {'.'.join(location) or 'its content'}: {problem}") from error
