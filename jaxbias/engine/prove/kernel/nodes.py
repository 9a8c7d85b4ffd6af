"""A formula as a graph of single numbers and truths, in which equal parts are one node."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar
from weakref import WeakValueDictionary

from flint import fmpq

from jaxbias.engine.prove.kernel.budget import TooLarge

MOST_NODES = 400_000

_serials = itertools.count()
_interned: WeakValueDictionary[Any, Any] = WeakValueDictionary()


class Node(ABC):
    is_kink: ClassVar[bool] = False
    """Whether it has cases."""
    is_opaque: ClassVar[bool] = False
    """Whether it is known only through lemmas, as a sum of any length or the result of a loop is."""

    def __init__(self, children: Sequence["Node"]) -> None:
        self.children, self.serial = tuple(children), next(_serials)
        self.support = 0
        """A bit for each variable that it depends on."""
        self.has_kinks, self.has_opaque, self.height = self.is_kink, self.is_opaque, 0
        for child in children:
            self.support |= child.support
            self.has_kinks |= child.has_kinks
            self.has_opaque |= child.has_opaque
            self.height = max(self.height, child.height + 1)

    @property
    def needed(self) -> Sequence["Node"]:
        """The children that are defined wherever it is."""
        return self.children

    @abstractmethod
    def rebuilt(self, children: Sequence[Any]) -> Any:
        """The same operation on other values."""

    @abstractmethod
    def ball(self, children: Sequence[Any]) -> Any:
        """At one point, in Arb. It is NaN, or None for a condition, if it is undefined or cannot be told."""

    @abstractmethod
    def enclosure(self, children: Sequence[Any]) -> Any:
        """On boxes: every value that it takes where it is defined."""

    def is_steady(self, enclosures: Sequence[Any], steady: Sequence[Any]) -> Any:
        """On which boxes it is defined throughout, with no jump or infinite slope. The arguments are its children's."""
        return every(steady)


def every(masks: Iterable[Any]) -> Any:
    result: Any = True
    for mask in masks:
        result = mask if result is True else result if mask is True else result & mask
    return result


def interned(key: Any, make: Callable[[], Any]) -> Any:
    found = _interned.get(key)
    if found is None:
        if len(_interned) > MOST_NODES:
            raise TooLarge(f"it unfolds into more than {MOST_NODES:,} terms")
        found = _interned[key] = make()
    return found


def nodes_made() -> int:
    return next(_serials)


def key_of(number: fmpq) -> tuple[Any, Any]:
    """It hashes ten times as fast as the fraction."""
    return number.p, number.q


def walk(
    roots: Iterable[Any], into: Callable[[Node], Iterable[Node]] = lambda node: node.children
) -> list[Any]:
    """The nodes under the roots, each after its children. Roots that are constants are passed over."""
    seen = {root for root in roots if isinstance(root, Node)}
    stack = list(seen)
    while stack:
        for child in into(stack.pop()):
            if child not in seen:
                seen.add(child)
                stack.append(child)
    return sorted(seen, key=lambda node: node.serial)


def size_of(root: Any) -> int:
    return len(walk([root]))


def support_of(value: Any) -> int:
    return value.support if isinstance(value, Node) else 0


def variables_in(support: int) -> list[int]:
    found = []
    while support:
        found.append((support & -support).bit_length() - 1)
        support &= support - 1
    return found


def has_opaque(*values: Any) -> bool:
    return any(isinstance(value, Node) and value.has_opaque for value in values)


def outside_the_opaque(roots: Iterable[Any]) -> list[Any]:
    """The opaque nodes that are inside no other."""
    inner = walk(roots, lambda node: () if node.is_opaque else (c for c in node.children if c.has_opaque))
    return [node for node in inner if node.is_opaque]


def rewritten(
    root: Any, affected: Callable[[Node], Any], replacement: Callable[[Any, list[Any]], Any]
) -> Any:
    """With each affected node replaced, from the leaves up. `replacement` gets the node and its new children."""
    if not (isinstance(root, Node) and affected(root)):
        return root
    new: dict[Node, Any] = {}
    for node in walk([root], lambda node: filter(affected, node.children)):
        new[node] = replacement(node, [new.get(child, child) for child in node.children])
    return new[root]


def substituted(root: Any, values: Mapping[int, Any]) -> Any:
    """With values in place of the variables of these numbers."""
    support = sum(1 << index for index in values)

    def replacement(node: Node, children: list[Any]) -> Any:
        return node.rebuilt(children) if children else values[node.support.bit_length() - 1]

    return rewritten(root, lambda node: node.support & support, replacement)


def replaced(root: Any, values: Mapping[Any, Any]) -> Any:
    """With values in place of these nodes."""
    above: set[Node] = set()
    for node in walk([root], lambda node: () if node in values else node.children):
        if node in values or not above.isdisjoint(node.children):
            above.add(node)
    new: dict[Node, Any] = {}
    for node in sorted(above, key=lambda node: node.serial):
        new[node] = values[node] if node in values else node.rebuilt([new.get(c, c) for c in node.children])
    return new.get(root, root) if isinstance(root, Node) else root
