"""A batch has the shape of the loader's `fields`: dicts, tuples and lists, nested at will."""

from collections.abc import Callable, Mapping
from typing import Any


def map_leaves(
    function: Callable[[Any], Any], tree: Any, is_leaf: Callable[[Any], bool] | None = None
) -> Any:
    """A tree of the same shape, with `function` of each leaf."""
    if is_leaf is not None and is_leaf(tree):
        return function(tree)
    if isinstance(tree, tuple | list):
        items = [map_leaves(function, item, is_leaf) for item in tree]
        return tree._make(items) if hasattr(tree, "_make") else type(tree)(items)
    if isinstance(tree, Mapping):
        return {key: map_leaves(function, item, is_leaf) for key, item in tree.items()}
    return function(tree)


def leaves(tree: Any) -> list[Any]:
    found: list[Any] = []
    map_leaves(found.append, tree)
    return found


def paths(tree: Any, above: tuple[str, ...] = ()) -> list[tuple[str, ...]]:
    """The keys and indices that lead to each of its leaves."""
    if not isinstance(tree, tuple | list | Mapping):
        return [above]
    parts = tree.items() if isinstance(tree, Mapping) else enumerate(tree)
    return [path for key, part in parts for path in paths(part, (*above, str(key)))]


def leaves_like(shape: Any, tree: Any) -> list[Any]:
    """What `tree` has where `shape` has leaves. Raises if it is laid out otherwise."""
    if isinstance(shape, dict):
        if len(tree) != len(shape):
            raise ValueError("The keys differ.")
        return [leaf for key, part in shape.items() for leaf in leaves_like(part, tree[key])]
    if isinstance(shape, tuple):
        return [leaf for pair in zip(shape, tree, strict=True) for leaf in leaves_like(*pair)]
    return [tree]


def fill(tree: Any, values: list[Any]) -> Any:
    """`tree`, whose leaves are indices in `values`, with what is at those indices."""
    if type(tree) is dict:  # The usual case, several times quicker.
        return {k: values[v] if type(v) is int else fill(v, values) for k, v in tree.items()}
    return map_leaves(values.__getitem__, tree)
