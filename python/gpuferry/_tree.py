"""Finds the arrays in dicts, lists and tuples, and builds the like tree of other arrays.

    arrays, rebuild = flatten(tree)
    result = rebuild(_copy.duplicate_all(arrays, gpu, stream))

Python runs once for each branch. One that holds only arrays is taken whole, by built-in functions.
"""

from __future__ import annotations

import copy
from collections import UserDict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from ._views import TREES, is_array, is_array_type

# Builds one node, taking the new arrays that it needs.
Builder = Callable[[Iterator[Any]], Any]
Kind = type | tuple[type, ...] | None

_DICTS = (dict, UserDict)
_PLAIN_LEAVES = frozenset([bool, int, float, str, type(None)])


def is_tree(thing: object) -> bool:
    return isinstance(thing, TREES)


def flatten(tree: object, kind: Kind = None) -> tuple[list[Any], Callable[[Iterable[Any]], Any]]:
    """The tree's arrays in order, or with `kind` its instances of that; and a function that builds
    the tree with others in their places. The tree may be one array, and may hold none."""
    arrays: list[Any] = []
    build = _walk(tree, kind, arrays)
    return arrays, lambda others: build(iter(others)) if build else tree


def _all_wanted(kinds: set[type], kind: Kind) -> bool:
    return all(issubclass(each, kind) if kind else is_array_type(each) for each in kinds)


def _walk(node: Any, kind: Kind, arrays: list[Any]) -> Builder | None:
    """None for a node with no array in it, which passes through as it is."""
    if isinstance(node, kind) if kind else not isinstance(node, TREES) and is_array(node):
        arrays.append(node)
        return next
    if not isinstance(node, TREES):
        return None
    children = list(node.values() if isinstance(node, _DICTS) else node)
    kinds = set(map(type, children))
    if kinds <= _PLAIN_LEAVES:
        return None
    if _all_wanted(kinds, kind):
        arrays += children
        return lambda others: _remake(node, list(islice(others, len(children))))
    parts = [(_walk(child, kind, arrays), child) for child in children]
    if not any(build for build, _ in parts):
        return None
    return lambda others: _remake(node, [build(others) if build else old for build, old in parts])


def _remake(node: Any, children: list[Any]) -> Any:
    if type(node) is dict:
        return dict(zip(node, children, strict=True))
    if isinstance(node, _DICTS):
        made = copy.copy(node)  # with a defaultdict's factory, and a state dict's `_metadata`
        for key, child in zip(node, children, strict=True):
            made[key] = child
        return made
    return node._make(children) if hasattr(node, "_make") else type(node)(children)


def pair(dst: object, src: object) -> tuple[list[Any], list[Any]]:
    """The arrays of two like trees, in the order of `dst`. Dicts are matched by key."""
    dsts: list[Any] = []
    srcs: list[Any] = []
    _pair(dst, src, "", dsts, srcs)
    return dsts, srcs


def _pair(dst: Any, src: Any, path: str, dsts: list[Any], srcs: list[Any]) -> None:
    if _sort_of(dst) != _sort_of(src):
        raise TypeError(f"dst{path} is {_sort_of(dst)}, but src{path} is {_sort_of(src)}")
    if not isinstance(dst, TREES):
        if is_array(dst):
            dsts.append(dst)
            srcs.append(src)
        return
    ours, theirs = _children(dst, src, path)
    if _all_wanted({*map(type, ours), *map(type, theirs)}, None):
        dsts += ours
        srcs += theirs
        return
    for key, to, source in zip(_keys(dst), ours, theirs, strict=True):
        _pair(to, source, f"{path}[{key!r}]", dsts, srcs)


def _sort_of(node: object) -> str:
    if isinstance(node, TREES):
        return "a dict" if isinstance(node, _DICTS) else "a list or tuple"
    return "an array" if is_array(node) else "no array"


def _keys(node: Any) -> Iterable[Any]:
    return node if isinstance(node, _DICTS) else range(len(node))


def _children(dst: Any, src: Any, path: str) -> tuple[list[Any], list[Any]]:
    if not isinstance(dst, _DICTS):
        if len(dst) != len(src):
            raise ValueError(f"dst{path} has {len(dst)} items, but src{path} has {len(src)}")
        return list(dst), list(src)
    if dst.keys() != src.keys():
        key = next(key for key in (*dst, *src) if key not in dst or key not in src)
        has, lacks = ("dst", "src") if key in dst else ("src", "dst")
        raise ValueError(f"{has}{path} has the key {key!r}, but {lacks}{path} does not")
    return list(dst.values()), list(map(src.__getitem__, dst))


def path_to(tree: object, index: int) -> str:
    """Where one of the tree's arrays is, such as "['layers'][2]". It is slow, and for messages."""
    return next(islice(_paths(tree, ""), index, None))


def _paths(node: Any, path: str) -> Iterator[str]:
    if isinstance(node, TREES):
        for key in _keys(node):
            yield from _paths(node[key], f"{path}[{key!r}]")
    elif is_array(node):
        yield path
