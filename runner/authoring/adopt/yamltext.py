"""YAML for people to read, which the runner's own reader takes back unchanged."""

import re
from typing import Any

import yaml

MARK = "# Drafted by the model "


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


def _text(dumper: _Dumper, text: str) -> yaml.Node:
    """PyYAML leaves some text bare that the runner's reader would take for a number or a switch."""
    could_be_typed = re.fullmatch(r"[-+.\d][\d.eE+-]*|true|false|null", text, re.IGNORECASE)
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, '"' if could_be_typed else None)


def _mapping(dumper: _Dumper, mapping: dict[str, Any]) -> yaml.Node:
    is_small = not {"argv", "script", "function", "read", "write"} & mapping.keys() and len(str(mapping)) < 90
    is_small &= not any(isinstance(each, dict) and {"read", "write"} & each.keys() for each in mapping.values())
    return dumper.represent_mapping("tag:yaml.org,2002:map", mapping, flow_style=is_small)


def _list(dumper: _Dumper, items: list[Any]) -> yaml.Node:
    is_flat = not any(isinstance(item, dict | list) for item in items)
    return dumper.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=is_flat)


_Dumper.add_representer(str, _text)
_Dumper.add_representer(dict, _mapping)
_Dumper.add_representer(list, _list)


def marks_in(text: str) -> str:
    """The comments that must outlive a rewrite, or a model's words would pass for the author's."""
    return "".join(f"{line}\n" for line in text.splitlines() if line.startswith(MARK))


def as_yaml(document: dict[str, Any]) -> str:
    node = _Dumper(None, sort_keys=False).represent_data(document)  # type: ignore[arg-type]
    node.flow_style = False  # type: ignore[attr-defined]
    return str(yaml.serialize(node, Dumper=_Dumper, allow_unicode=True, width=120))
