"""One schema for files that were written at different times, or by different tools."""

from typing import Any

import pyarrow

from infeed._core import log
from infeed._core.errors import DataError
from infeed._data import tables

_WAY_OUT = "Give them the same ones, or open them apart."


def unify(schemas: dict[str, Any]) -> Any:
    """Of the files' schemas, by their paths."""
    (first, unified), *others = schemas.items()
    for path, schema in others:
        if schema.equals(unified):
            continue
        if 2 * len(set(schema.names) & set(unified.names)) <= min(len(schema), len(unified)):
            raise DataError(
                f"{first} has the columns {schemas[first].names}, but {path} has {schema.names}. "
                f"{_WAY_OUT}"
            )
        try:
            pair = [_decoded_where_unlike(unified, schema), _decoded_where_unlike(schema, unified)]
            unified = pyarrow.unify_schemas(pair, promote_options="permissive")
        except pyarrow.ArrowException as error:
            raise DataError(
                f"{path} has other types of columns than {first} ({error}). {_WAY_OUT}"
            ) from None
    for path, schema in schemas.items():
        if lacking := sorted(set(unified.names) - set(schema.names)):
            log.warn(f"{path} lacks the columns {lacking}, so its records have no value in them.")
            break
    return unified


def check_agreement(first: Any, first_path: str, schema: Any, path: str, names: list[str]) -> None:
    """Of a stream's file, in the columns that are in use."""
    for name in names:
        if schema.names.count(name) != 1:
            raise DataError(
                f"{path} lacks the column {name!r}, and has only {schema.names}. "
                "Add it, or leave the file out."
            )
        if tables.class_names(schema).get(name) not in (None, tables.class_names(first).get(name)):
            raise DataError(
                f"{path} names other classes in {name!r} than {first_path}. Stream them apart and "
                "blend the streams, or use open(). Both match classes by name."
            )
    used = [pyarrow.schema(map(one.field, names)) for one in (first, schema)]
    if not used[0].equals(used[1]):
        unify(dict(zip((first_path, path), used, strict=True)))


def _decoded_where_unlike(schema: Any, other: Any) -> Any:
    """A category in one file may be plain text in another."""
    types = dict(zip(other.names, other.types, strict=True))
    return pyarrow.schema(
        field.with_type(field.type.value_type)
        if pyarrow.types.is_dictionary(field.type)
        and types.get(field.name, field.type) != field.type
        else field
        for field in schema
    )


def conform(batch: Any, schema: Any, path: str) -> Any:
    own = dict(zip(batch.schema.names, batch.columns, strict=True))
    try:
        columns = [
            own[field.name].cast(field.type)
            if field.name in own
            else pyarrow.nulls(len(batch), field.type)
            for field in schema
        ]
    except pyarrow.ArrowException as error:
        raise DataError(
            f"{path} has a value that the other files' types cannot hold ({error}). {_WAY_OUT}"
        ) from None
    return pyarrow.RecordBatch.from_arrays(columns, schema=schema)
