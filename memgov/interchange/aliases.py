"""Measures YAML before it is loaded, since a few nested aliases can stand for billions of values."""

from ruamel.yaml.nodes import CollectionNode, Node

MOST_GROWTH, ALWAYS_ALLOWED = 20, 200_000  # times its own size, and characters
TOO_MANY = f"Its aliases stand for more than {MOST_GROWTH} times its own size, or for themselves. Write them out."


def overgrown(root: Node | None) -> Node | None:
    """Returns the first node that is too large once its aliases are written out, if any."""
    if root is None:
        return None
    sizes: dict[int, int] = {}
    most = max(MOST_GROWTH * root.end_mark.index, ALWAYS_ALLOWED)

    def too_large(node: Node) -> Node | None:
        if id(node) in sizes:
            return node if sizes[id(node)] > most else None
        sizes[id(node)] = most + 1  # for as long as it is being measured, so that a circle is too large
        parts = node.value if isinstance(node, CollectionNode) else []
        inner = [each for part in parts for each in (part if isinstance(part, tuple) else [part])]
        if found := next(filter(None, map(too_large, inner)), None):
            return found
        sizes[id(node)] = 1 + (sum(sizes[id(each)] for each in inner) if inner else len(node.value))
        return node if sizes[id(node)] > most else None

    return too_large(root)
