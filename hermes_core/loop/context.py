"""Making a conversation fit the context: shorten old results first, then drop old turns."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace

from hermes_core.messages import Assistant, Message, ToolResult, is_query
from hermes_core.protocol import Backend, Request
from hermes_core.settings import Settings
from hermes_core.tools.values import shorten

OLD_RESULT_CHARS, MAX_CHARS_PER_TOKEN = 200, 16
Fits = Callable[[list[Message]], bool]


def context_size(backend: Backend, settings: Settings) -> int:
    return min(settings.max_context, backend.max_context or settings.max_context)


def tokens_needed(backend: Backend, request: Request, context: int) -> int:
    """Count the request's tokens. Far too long a text gets a lower bound, as counting is slow."""
    least = len(backend.render(request)) // MAX_CHARS_PER_TOKEN
    return least if least > context else backend.count_tokens(request)


def shrink(history: list[Message], fits: Fits) -> tuple[list[Message], str]:
    """Cut the history until it fits, or can be cut no more. Also says what was cut."""
    history, dropped = _latest_turns(history, fits)
    last_reply = max((i for i, m in enumerate(history) if isinstance(m, Assistant)), default=0)
    old = _long_results(history[:last_reply])
    count = _fewest(len(old), lambda n: fits(_shortened(history, old[:n], OLD_RESULT_CHARS)))
    history = _shortened(history, old[:count], OLD_RESULT_CHARS)
    done = [f"shortened {count} old result(s)"] if count else []

    starts = [index for index, message in enumerate(history) if is_query(message)]
    if count := _fewest(len(starts) - 1, lambda n: fits(history[starts[n] :])):
        history = history[starts[count] :]
    if dropped := dropped + count:
        done.append(f"dropped {dropped} old turn(s)")

    latest = [index for index in _long_results(history) if _is_latest(history, index)]
    if latest and not fits(history):
        max_chars = max(len(str(history[index])) for index in latest)
        while max_chars > OLD_RESULT_CHARS and not fits(_shortened(history, latest, max_chars)):
            max_chars = max(OLD_RESULT_CHARS, max_chars * 3 // 4)
        history = _shortened(history, latest, max_chars)
        done.append("shortened the latest results")
    return history, ", ".join(done)


def _latest_turns(history: list[Message], fits: Fits) -> tuple[list[Message], int]:
    """Quickly drop turns that cannot fit even if shortened. Returns the rest, and how many went."""
    starts, kept = [index for index, message in enumerate(history) if is_query(message)], 8
    while kept < len(starts):
        latest = history[starts[-kept] :]
        if not fits(_shortened(latest, _long_results(latest), OLD_RESULT_CHARS)):
            return latest, len(starts) - kept
        kept *= 2
    return history, 0


def _fewest(most: int, is_enough: Callable[[int], bool]) -> int:
    return bisect_left(range(max(most, 0)), True, key=is_enough)


def _long_results(history: Sequence[Message]) -> list[int]:
    # Twice the limit, because shortening adds a remark, which must not cause a second cut.
    return [
        index
        for index, message in enumerate(history)
        if isinstance(message, ToolResult) and len(str(message.content)) > 2 * OLD_RESULT_CHARS
    ]


def _is_latest(history: Sequence[Message], index: int) -> bool:
    return not any(isinstance(message, Assistant) for message in history[index:])


def _shortened(history: Sequence[Message], indices: Sequence[int], max_chars: int) -> list[Message]:
    chosen = set(indices)
    return [
        replace(message, content=shorten(message.content, max_chars))
        if index in chosen
        else message
        for index, message in enumerate(history)
    ]
