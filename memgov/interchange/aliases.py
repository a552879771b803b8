"""Measures YAML before it is loaded, since a few nested aliases can stand for billions of values."""

from ruamel.yaml.nodes import CollectionNode, Node

MOST_VALUES = 1_000_000
TOO_MANY = f"Its aliases stand for more than {MOST_VALUES:,} values, or for themselves. Write them out."


def overgrown(root: Node | None) -> Node | None:
    """Returns the first node that is too large once its aliases are written out, if any."""
    sizes: dict[int, int] = {}

    def too_large(node: Node) -> Node | None:
        if id(node) in sizes:
            return node if sizes[id(node)] > MOST_VALUES else None
        sizes[id(node)] = MOST_VALUES + 1  # for as long as it is being measured, so that a circle is too large
        parts = node.value if isinstance(node, CollectionNode) else []
        inner = [each for part in parts for each in (part if isinstance(part, tuple) else [part])]
        if found := next(filter(None, map(too_large, inner)), None):
            return found
        sizes[id(node)] = 1 + sum(sizes[id(each)] for each in inner)
        return node if sizes[id(node)] > MOST_VALUES else None

    return root and too_large(root)
