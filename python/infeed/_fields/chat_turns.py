"""Finds the assistant's turns in the rendering of a whole chat.

Rendering one turn after another would not do, since some templates change earlier turns once later
ones follow. So the chat is rendered once more, with a mark at each end of each message's text.
Small probes tell what the template puts before and after what the assistant says.
"""

import contextlib
import os
import re
from typing import Any, NamedTuple

from infeed._fields.chat_template import BadChat, ChatTemplate, Message

_FIRST_MARK = 0xF0000  # Unicode's private use.
_MARKS = re.compile("[\U000f0000-\U0010ffff]")
_TAGS = re.compile(r"<[^<>\s]+>|\[/?[A-Z_]+\]")
_THINKING = re.compile("(</?think>)")
_TEXT_KEYS = ("content", "text", "reasoning_content", "reasoning", "thinking")

_USER = {"role": "user", "content": "Question"}
_ASSISTANT = {"role": "assistant", "content": "Answer"}
_FUNCTION = {"name": "look_up", "arguments": {"key": "value"}}
_CALL = {
    "role": "assistant",
    "content": "",
    "tool_calls": [{"id": "call00001", "type": "function", "function": _FUNCTION}],
}
_RESULT = {"role": "tool", "content": "Result", "name": "look_up", "tool_call_id": "call00001"}


class Marked(NamedTuple):
    """A rendering, and where the messages' texts begin and end in it, as far as it has those."""

    text: str
    begins: dict[int, int]
    ends: dict[int, int]

    def after(self, number: int) -> str:
        """What the template puts between that message's text and the next one's."""
        return self.text[self.ends[number] : self.begins.get(number + 1)]


def _with_marks(number: int, message: Message) -> Message:
    """They go inside any white space, which a template may trim."""

    begin, end = (chr(min(_FIRST_MARK + 2 * number + k, 0x10FFFF)) for k in (0, 1))

    def marked(text: Any) -> Any:
        if isinstance(text, list):
            return list(map(marked, text))
        if isinstance(text, dict):
            return text | {key: marked(text[key]) for key in _TEXT_KEYS if key in text}
        if not isinstance(text, str):
            return text
        parts = _THINKING.split(text)  # A template may take the reasoning out of the text.
        for at in range(0, len(parts), 2):
            if core := parts[at].strip():
                parts[at] = parts[at].replace(core, begin + core + end, 1)
        return "".join(parts)

    return dict(marked(message))


def _render_marked(
    template: ChatTemplate, messages: list[Message], tools: Any = None, prompts: bool = False
) -> Marked:
    text = template.render([_with_marks(*pair) for pair in enumerate(messages)], tools, prompts)
    marked = Marked(_MARKS.sub("", text), {}, {})
    for before, mark in enumerate(_MARKS.finditer(text)):
        number, is_end = divmod(ord(mark[0]) - _FIRST_MARK, 2)
        if number >= len(messages):
            continue
        if is_end:
            marked.ends[number] = mark.start() - before
        else:
            marked.begins.setdefault(number, mark.start() - before)
    return marked


def locate(template: ChatTemplate, messages: list[Message], tools: Any, text: str) -> Marked:
    """Where the marks change what the template does, texts that occur once must do instead."""
    with contextlib.suppress(BadChat):
        if (marked := _render_marked(template, messages, tools)).text == text:
            return marked
    found = Marked(text, {}, {})
    for number, message in enumerate(messages):
        core = content.strip() if isinstance(content := message.get("content"), str) else ""
        if core and text.count(core) == 1:
            found.begins[number] = text.index(core)
            found.ends[number] = found.begins[number] + len(core)
    return found


def _common(*texts: str) -> str:
    return os.path.commonprefix(texts)  # noqa: RUF071 (these are no paths)


class TurnFinder:
    def __init__(self, template: ChatTemplate) -> None:
        # Each is what is searched for, and what may follow from there and is a header too.
        self._headers: list[tuple[str, str]] = []
        self._endings: list[str] = []
        self._call_endings: list[str] = []
        for probe in (self._probe_answers, self._probe_calls):
            with contextlib.suppress(BadChat, KeyError):
                probe(template)

    def _probe_answers(self, template: ChatTemplate) -> None:
        alone = _render_marked(template, [_USER]).after(0)
        prompt = _render_marked(template, [_USER], prompts=True).after(0)
        last = _render_marked(template, [_USER, _ASSISTANT])
        earlier = _render_marked(template, [_USER, _ASSISTANT, _USER])
        is_prompted = prompt != alone and last.after(0).startswith(prompt)
        header = prompt if is_prompted else earlier.after(0)
        # What ends the user's turn is left out, since a tool's may end otherwise.
        shared = len(_common(alone, header)) if alone.strip() != header.strip() else 0
        searched = _common(header, earlier.after(0))[shared:]
        self._headers.append((searched.rstrip(), header[shared:]))

        ending = _common(last.after(1), earlier.after(1))
        tags = _TAGS.findall(ending)[-1:]
        if not tags and (_TAGS.search(last.after(1)) or not last.after(1)):
            tags = [tag for one in (last, earlier) for tag in _TAGS.findall(one.after(1))[:1]]
        self._endings = tags or [ending or last.after(1)]

    def _probe_calls(self, template: ChatTemplate) -> None:
        self._call_endings = _TAGS.findall(_render_marked(template, [_USER, _CALL]).after(0))[-1:]
        header = _render_marked(template, [_USER, _CALL, _RESULT, _ASSISTANT]).after(2)
        self._headers.append((header.strip(), header.lstrip()))

    def spans(self, messages: list[Message], marked: Marked) -> dict[int, tuple[int, int]]:
        """By the number of each of the assistant's messages."""
        # A template may move a system message, as Mistral's does to the last user's turn.
        turns = [n for n, one in enumerate(messages) if one["role"] not in ("system", "developer")]
        limits, limit = {}, len(marked.text)
        for number in reversed(turns):
            limits[number] = limit
            limit = marked.begins.get(number, marked.ends.get(number, limit))
        others = [at for n, at in marked.begins.items() if messages[n]["role"] != "assistant"]
        spans, reached = {}, 0
        for number in turns:
            if messages[number]["role"] != "assistant":
                reached = max(reached, marked.ends.get(number, 0))
                continue
            begin = self._begin(marked, number, reached, limits[number])
            after = marked.ends.get(number, begin or 0)
            limit = min([limits[number], *(at for at in others if at >= after)])
            end = None if begin is None else self._end(marked, number, begin, limit)
            least = 1 if str(messages[number].get("content", "")).strip() else 0
            if begin is None or end is None or not reached <= begin <= end - least:
                raise BadChat(
                    f"the assistant's message {number} cannot be found in what the template makes "
                    "of the chat. Check that it takes content of this form, or give Chat another"
                )
            if any(begin <= at < end for at in others):
                raise BadChat(
                    f"the template puts another's text inside the assistant's message {number}. "
                    "Give Chat another template, or give that message only its tool calls"
                )
            spans[number], reached = (begin, end), end
        return spans

    def _begin(self, marked: Marked, number: int, low: int, high: int) -> int | None:
        text, own = marked.text, marked.begins.get(number)
        for searched, header in self._headers:
            at = text.find(searched, low, high) if own is None else text.rfind(searched, low, own)
            if searched and at >= 0:
                end = at + len(_common(text[at : at + len(header)], header))
                return end if own is None else min(end, own)
        return own

    def _end(self, marked: Marked, number: int, begin: int, high: int) -> int | None:
        text, own = marked.text, marked.ends.get(number)
        low = begin if own is None else own
        ends = [
            at + len(one) for one in self._endings if one and (at := text.find(one, low, high)) >= 0
        ]
        ends = ends or [
            at + len(one) for one in self._call_endings if (at := text.rfind(one, low, high)) >= 0
        ]
        return min(ends, default=len(text) if high == len(text) else own)
