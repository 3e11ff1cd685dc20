"""From records to the texts of chats, and the parts of those that carry loss."""

from typing import Any

from infeed._core import arguments, log
from infeed._core.errors import ConfigError
from infeed._fields import chat_messages, chat_turns
from infeed._fields.chat_template import BadChat, ChatTemplate, Message
from infeed._fields.tokenizers import Description

_VERSION = 1  # It changes whenever a text or its spans might, since cached tokens go by it.

Rendered = tuple[str, list[tuple[int, int]]]


class ChatRenderer:
    def __init__(
        self,
        tokenizer: Description,
        template: str | None,
        options: dict[str, Any],
        train_on: str | None,
        has_tools: bool,
    ) -> None:
        """Without `train_on` it makes prompts to generate from."""
        self.train_on, self._has_tools = train_on, has_tools
        variables = dict(tokenizer.special_tokens) | chat_messages.plain(options)
        sources = _sources(tokenizer, template)
        self._templates = [ChatTemplate(source, variables) for source in sources]
        self._finders = list(map(chat_turns.TurnFinder, self._templates))
        self._warned: set[str] = set()
        self.identity = repr((_VERSION, sources, sorted(variables.items()), train_on, has_tools))

    def render_all(self, records: list[list[Any]]) -> list[Rendered] | str:
        """Gives the cause instead if one is bad."""
        try:
            return list(map(self._render, records))
        except BadChat as error:
            return str(error)

    def _render(self, values: list[Any]) -> Rendered:
        tools = chat_messages.tools_in(values.pop()) if self._has_tools else None
        choice = -1 if tools else 0
        template = self._templates[choice]
        roles = ["user", "assistant"] if len(values) == 2 else [None if self.train_on else "user"]
        parts = [
            chat_messages.messages_in(value, role, template.source)
            for value, role in zip(values, roles, strict=True)
        ]
        messages = [message for part in parts for message in part]
        has_prompt = len(parts) == 1 or any(one["role"] != "assistant" for one in messages)
        if not (parts[-1] and has_prompt):
            return "", []
        first = len(messages) - len(parts[-1])
        answers = [n for n in range(first, len(messages)) if messages[n]["role"] == "assistant"]
        if self.train_on in ("assistant", "last") and not answers:
            raise BadChat(
                f"its {'completion' if first else 'chat'} has no assistant turn, so nothing would "
                "carry loss. Add one, or give Chat train_on='all'"
            )
        if any(map(chat_messages.has_null_argument, messages)):
            self._warn_once(
                "A tool call has an argument that is null, and the model will learn to write it. "
                "Parquet and Arrow add those of other calls so. Store the messages as JSON text."
            )
        text = template.render(messages, tools, prompts=self.train_on is None)
        if self.train_on in (None, "all"):
            return text, [(0, len(text))]
        marked = chat_turns.locate(template, messages, tools, text)
        self._warn_of_omissions(messages, tools, marked, template.source)
        spans = self._finders[choice].spans(messages, marked)
        chosen = answers[-1:] if self.train_on == "last" else answers
        return text, [spans[n] for n in chosen if messages[n].get("weight") != 0]

    def _warn_of_omissions(
        self, messages: list[Message], tools: Any, marked: chat_turns.Marked, source: str
    ) -> None:
        omitted = ["the tools"] if tools and "tools" not in source else []
        for number, message in enumerate(messages):
            if message.get("tool_calls") and "tool_calls" not in source:
                omitted.append("tool calls")
            content = message.get("content")
            is_placed = number in marked.ends or number in marked.begins
            if not is_placed and isinstance(content, str) and content.strip() not in marked.text:
                omitted.append(f"messages of the role {message['role']!r}")
        if omitted:
            self._warn_once(
                f"The chat template leaves out {omitted[0]}, so the model will not see them. "
                "Give Chat a template that has them."
            )

    def _warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warn(message)


def _sources(tokenizer: Description, template: str | None) -> list[str]:
    """The template, and then the one for chats with tools if that is another."""
    named = dict(tokenizer.chat_templates)
    if template is not None:
        source = named.get(arguments.text("template", template), template)
        if "{" not in source:
            raise arguments.refuse(
                "template", f"Jinja, or one of the names {list(named)}", template
            )
        return [source]
    if "default" not in named:
        raise ConfigError(
            f"{tokenizer.name} has no chat template. Give Chat one with template=, or the "
            "tokenizer of a model that was tuned to chat."
        )
    return [named[name] for name in ("default", "tool_use") if name in named]
