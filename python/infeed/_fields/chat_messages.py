"""From a record's values to the messages that a chat template takes."""

import json
from typing import Any

import numpy as np

from infeed._fields.chat_template import BadChat, Message

_ROLES = ("system", "developer", "user", "assistant", "tool", "ipython")
_SHAREGPT_ROLES = {
    **{role: role for role in _ROLES},
    "human": "user",
    "gpt": "assistant",
    "chatgpt": "assistant",
    "function_call": "assistant",
    "observation": "tool",
    "function_response": "tool",
}
_REASONING = ("reasoning_content", "thinking", "reasoning")


def plain(value: Any) -> Any:
    """The sandbox would let a template call an array's methods, some of which write files."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def parsed(value: Any) -> Any:
    """A CSV, or a tar's member, has a list as JSON. Other text stays as it is."""
    if isinstance(value, bytes):
        value = value.decode("utf-8-sig", "surrogateescape")
    if not isinstance(value, str) or not value.lstrip().startswith(("[", "{")):
        return plain(value)
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        return value


def tools_in(value: Any) -> list[Any] | None:
    tools = parsed(value) or None
    if tools is None or (isinstance(tools, list) and all(isinstance(one, dict) for one in tools)):
        return tools
    raise BadChat(f"its tools are {_shown(tools)}. Give a list of their schemas")


def messages_in(value: Any, role_of_text: str | None, template: str) -> list[Message]:
    """`role_of_text` is who says it if it is only a text."""
    given = parsed(value)
    is_text = isinstance(value, str | bytes)
    given = [given] if _is_message(given) and not is_text else given
    if is_text and value and role_of_text is not None and not _are_turns(given, role_of_text):
        text = value if isinstance(value, str) else value.decode("utf-8", "surrogateescape")
        return [{"role": role_of_text, "content": text}]
    if given in (None, ""):
        return []
    if not isinstance(given, list):
        raise BadChat(
            f"it has {_shown(given)}, where a list of messages belongs. For a prompt and a "
            "completion, give Chat both columns"
        )
    messages = [_message(number, one, template) for number, one in enumerate(given)]
    if "tool_call_id" in template and any("from" in one for one in given):
        _number_calls(messages)
    return messages


def has_null_argument(message: Message) -> bool:
    calls = message.get("tool_calls")
    for call in calls if isinstance(calls, list) else ():
        function = call.get("function", call) if isinstance(call, dict) else None
        arguments = function.get("arguments") if isinstance(function, dict) else None
        if isinstance(arguments, dict) and None in arguments.values():
            return True
    return False


def _are_turns(given: Any, role_of_text: str) -> bool:
    """Of JSON in a text, which may well be an answer that only looks like messages."""
    if not (isinstance(given, list) and given and all(map(_is_message, given))):
        return False
    roles = [_SHAREGPT_ROLES.get(str(one.get("role", one.get("from")))) for one in given]
    return all(roles) and (role_of_text != "assistant" or roles[0] == "assistant")


def _shown(value: Any) -> str:
    return ascii(value)[:60]


def _is_message(value: Any) -> bool:
    return isinstance(value, dict) and ("role" in value or ("from" in value and "value" in value))


def _message(number: int, given: Any, template: str) -> Message:
    if not _is_message(given):
        raise BadChat(
            f"its message {number} is {_shown(given)}. Give it 'role' and 'content', or 'from' "
            "and 'value'"
        )
    message = {key: value for key, value in given.items() if value is not None}
    is_sharegpt = "role" not in message and "from" in message
    role = str(message.get("from" if is_sharegpt else "role"))
    known = _SHAREGPT_ROLES if is_sharegpt else _ROLES
    if role not in known and f"'{role}'" not in template and f'"{role}"' not in template:
        raise BadChat(
            f"its message {number} has the unknown role {_shown(role)}. "
            f"Use one of {', '.join(known)}"
        )
    if is_sharegpt:
        message = {"role": _SHAREGPT_ROLES.get(role, role), "content": message.get("value")}
        message |= {"weight": given["weight"]} if "weight" in given else {}
        if role == "function_call" and "tool_calls" in template:
            message |= {"content": "", "tool_calls": _calls_in(number, message["content"])}
    if not isinstance(message.get("content"), str | list | dict) and not message.get("tool_calls"):
        raise BadChat(f"its message {number} has no text for its content. Give it one")
    if (
        reasoning := next((message[key] for key in _REASONING if key in message), None)
    ) is not None:
        return {"thinking": reasoning} | message | {"reasoning_content": reasoning}
    return message


def _calls_in(number: int, value: Any) -> list[Any]:
    calls = parsed(value)
    calls = calls if isinstance(calls, list) else [calls]
    if not all(isinstance(call, dict) and "name" in call for call in calls):
        raise BadChat(f"its message {number} is no JSON with a function's 'name'. Correct it")
    return [{"type": "function", "function": call} for call in calls]


def _number_calls(messages: list[Message]) -> None:
    """ShareGPT has no ids, and Mistral's templates ask for nine characters."""
    count, unanswered = 0, []
    for message in messages:
        for call in message.get("tool_calls", ()):
            call["id"] = f"call{(count := count + 1):05}"
            unanswered.append(call["id"])
        if message["role"] == "tool" and unanswered:
            message["tool_call_id"] = unanswered.pop(0)
