"""Writes docs/reference.md by parsing the package's source, so that it needs no framework."""

import ast
import copy
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs" / "reference.md"
HEADING = """# Reference

All that is public in Python; `help()` has the whole of each docstring. `tools/make_reference.py`
writes this page. The headers in [`include/infeed/`](../include/infeed) are the reference for C++.
"""

RESULTS = ("Dataset", "Finding", "Findings", "Preview", "Stats")  # Only infeed makes these.

Definition = ast.ClassDef | ast.FunctionDef


def parsed(module: str) -> ast.Module:
    path = ROOT.joinpath("python", *module.split("."))
    return ast.parse(
        (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_text()
    )


def public_modules() -> list[str]:
    paths = (ROOT / "python" / "infeed").iterdir()
    names = sorted(path.stem for path in paths if path.name[0] != "_" and path.suffix != ".typed")
    names.sort(key=lambda name: name not in ("audio", "transforms"))
    return ["infeed", *(f"infeed.{name}" for name in names)]


def exported(module: str) -> list[str]:
    [names] = [
        ast.literal_eval(node.value)
        for node in parsed(module).body
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__"
    ]
    return ["open", *names] if module == "infeed" else names


def find(module: str, name: str) -> tuple[str, Definition] | None:
    """What `name` stands for in `module`, and where it is defined, if that is in the package."""
    first, _, rest = name.partition(".")
    for node in reversed(parsed(module).body):
        if isinstance(node, Definition) and node.name == name:
            return module, node
        is_ours = isinstance(node, ast.ImportFrom) and (node.module or "").startswith("infeed")
        if is_ours and first in (alias.name for alias in node.names):
            if rest:
                return find(f"{node.module}.{first}", rest)
            return None if node.module == module else find(node.module, name)
    return None


def members(module: str, node: ast.ClassDef) -> Iterator[ast.stmt]:
    """Those of its private bases, and then its own."""
    for base in node.bases:
        found = find(module, ast.unparse(base))
        if found and found[1].name not in exported("infeed"):
            yield from members(*found)
    yield from node.body


def is_property(function: ast.FunctionDef) -> bool:
    return any("property" in ast.unparse(mark) for mark in function.decorator_list)


def signature(name: str, function: ast.FunctionDef) -> str:
    arguments = copy.deepcopy(function.args)
    arguments.args = [
        argument for argument in arguments.args if argument.arg not in ("self", "cls")
    ]
    for part in ast.walk(arguments):
        if isinstance(part, ast.arg):
            part.annotation = None
    return name if is_property(function) else f"{name}({ast.unparse(arguments)})"


def row(call: str, node: Definition) -> str:
    summary = " ".join((ast.get_docstring(node) or "").partition("\n\n")[0].split())
    return f"**`{call}`** {summary}".rstrip()


def entry(module: str, node: Definition) -> Iterator[str]:
    if isinstance(node, ast.FunctionDef):
        yield "- " + row(signature(node.name, node), node)
        return
    methods: dict[str, ast.FunctionDef] = {}
    fields: dict[str, str] = {}
    for member in members(module, node):
        if isinstance(member, ast.FunctionDef):
            methods[member.name] = member
        elif isinstance(member, ast.AnnAssign) and ast.unparse(member.target)[0] != "_":
            default = f"={ast.unparse(member.value)}" if member.value else ""
            fields[ast.unparse(member.target)] = ast.unparse(member.target) + default
    if node.name in RESULTS and module.startswith("infeed._"):
        yield "- " + row(node.name, node)
        if fields:
            yield "  - " + ", ".join(f"`{field}`" for field in fields)
    elif constructor := methods.get("__init__") or methods.get("__new__"):
        yield "- " + row(signature(node.name, constructor), node)
    else:
        yield "- " + row(
            f"{node.name}({', '.join(fields.values())})" if fields else node.name, node
        )
    for name, method in methods.items():
        # A method without a docstring is a framework's hook.
        if name[0] != "_" and (ast.get_docstring(method) or is_property(method)):
            yield "  - " + row(signature(name, method), method)


def page() -> str:
    lines = [HEADING.rstrip()]
    for module in public_modules():
        lines += ["", f"## `{module}`", ""]
        for found in filter(None, (find(module, name) for name in exported(module))):
            lines += entry(*found)
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
