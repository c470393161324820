"""Reading a user's YAML file, which a few lines of aliases could make larger than any memory."""

from typing import Any

import yaml

MAX_VALUES = 1_000_000
MAX_DEPTH = 50


def load_yaml(text: str, loader_class: Any) -> Any:
    """Raises ValueError or yaml.YAMLError."""
    _check_size(text)
    return yaml.load(text, loader_class)


def _check_size(text: str) -> None:
    """Counts an alias as all that it stands for."""
    sizes: dict[str | None, int] = {}  # by anchor
    depths: dict[str | None, int] = {}
    open_collections: list[list[Any]] = []  # the anchor, the count at its start, and its depth
    count = 0
    for event in yaml.parse(text, yaml.BaseLoader):
        depth = 0
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append([event.anchor, count, 1])
            sizes[event.anchor] = MAX_VALUES  # until it ends, an alias to it would be endless
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start, depth = open_collections.pop()
            sizes[anchor], depths[anchor] = count - start, depth
        elif isinstance(event, yaml.AliasEvent):
            count, depth = count + sizes.get(event.anchor, 0), depths.get(event.anchor, 0)
        if open_collections:
            open_collections[-1][2] = max(open_collections[-1][2], depth + 1)
        if (count := count + 1) > MAX_VALUES:
            raise ValueError(f"It expands to over the limit of {MAX_VALUES} values.")
        if len(open_collections) + depth > MAX_DEPTH:
            raise ValueError(f"It is nested past the limit of {MAX_DEPTH} levels.")
