"""A chat template, in Jinja's sandbox and with what transformers gives one."""

import datetime
import functools
import json
from typing import Any

from packaging.version import Version

from infeed._core import extras
from infeed._core.errors import ConfigError

Message = dict[str, Any]

# A batch must not depend on the day. This is the date that Llama 3's templates fall back on.
_TODAY = datetime.datetime(2024, 7, 26)


class BadChat(Exception):
    """Its message is the cause and the way out, for native code to add the record's location."""


class ChatTemplate:
    def __init__(self, source: str, variables: dict[str, Any]) -> None:
        self.source, self._variables = source, variables
        _compiled(source)

    def render(self, messages: list[Message], tools: Any = None, prompts: bool = False) -> str:
        given = {"messages": messages, "add_generation_prompt": prompts}
        if tools is not None:
            given["tools"] = tools
        try:
            usual = {"tools": None, "documents": None}
            return str(_compiled(self.source).render(usual | self._variables | given))
        except Exception as error:  # A template can raise anything.
            raise BadChat(
                f"the chat template raised {type(error).__name__}: {str(error).rstrip('.')}. "
                "Correct the chat or the template"
            ) from None


@functools.lru_cache(maxsize=16)
def _compiled(source: str) -> Any:
    jinja2 = extras.require("jinja2", "A chat template")
    if Version(jinja2.__version__) < Version("3.1.6"):
        raise ConfigError("Templates can leave this Jinja's sandbox. Install jinja2>=3.1.6.")

    extension = extras.require("jinja2.ext", "").Extension

    class Generation(extension):  # type: ignore[misc,valid-type]
        """transformers' mark of the assistant's part, which is found here without it."""

        tags = frozenset({"generation"})

        def parse(self, parser: Any) -> Any:
            next(parser.stream)
            return jinja2.nodes.Scope(parser.parse_statements(["name:endgeneration"], True))

    def raise_exception(message: str) -> None:
        raise jinja2.TemplateError(message)

    environment = extras.require("jinja2.sandbox", "").ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=[Generation, "jinja2.ext.loopcontrols"]
    )
    environment.filters["tojson"] = _to_json
    environment.globals.update(raise_exception=raise_exception, strftime_now=_TODAY.strftime)
    try:
        return environment.from_string(source)
    except jinja2.TemplateSyntaxError as error:
        raise ConfigError(
            f"The chat template is no valid Jinja: at line {error.lineno}, {error.message} "
            "Correct it."
        ) from None


def _to_json(value: Any, ensure_ascii: bool = False, **layout: Any) -> str:
    """Jinja's own would escape HTML and sort the keys."""
    return json.dumps(value, ensure_ascii=ensure_ascii, **layout)
