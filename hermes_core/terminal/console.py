"""The terminal: progress on stderr, answers and tables on stdout, and approval prompts."""

import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress

import rich.box
import rich.console
from rich.table import Column, Table
from rich.text import Text

from hermes_core.events import (
    CallStarted,
    Event,
    MessageAdded,
    ModelSwitched,
    Notice,
    TextDelta,
    TurnEnded,
)
from hermes_core.guard.consent import NOBODY_TO_ASK, Decision, is_yes
from hermes_core.messages import Assistant, Source, ToolCall, ToolResult, User, leaves, to_json
from hermes_core.results import Result
from hermes_core.tools.values import shorten

# Control characters but for tab and newline, and the marks that reorder text.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_RESULT_PREVIEW_CHARS, _RECORD_CHARS, _PIPE_WIDTH = 300, 500, 240
_ORIGINS: dict[Source, str] = {
    "user": "from your words",
    "result": "from a result",
    "system": "from the instructions",
    "schema": "from the tool's description",
    "convention": "as in an example",
    "prose": "written by the model",
    "example_fact": "NO SOURCE but an example",
    "nowhere": "NO SOURCE",
}


def printable(text: str) -> str:
    """The text with whatever could alter the terminal spelled out. JSON stays valid."""
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text.replace("\r\n", "\n"))


def print_answer(text: str, end: str = "\n") -> None:
    print(printable(text), end=end, flush=True)


def print_table(lines: Sequence[Mapping[str, object]], if_empty: str = "") -> None:
    """The keys of the lines are the headings. Values are shown as text, never as markup."""
    if not lines:
        print(if_empty)
        return
    columns = [Column(Text(heading), overflow="fold") for heading in lines[0]]
    table = Table(*columns, box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for line in lines:
        table.add_row(*(Text(printable(str(value))) for value in line.values()))
    rich.console.Console(width=None if sys.stdout.isatty() else _PIPE_WIDTH).print(table)


class Console:
    """A listener that shows a turn as it happens."""

    def __init__(self) -> None:
        self._stderr = rich.console.Console(stderr=True)
        self._streaming: bool | None = None  # whether the open line is reasoning; None if none is
        self.always: set[str] = set()  # the tools that the user has allowed for this session

    def __call__(self, event: Event) -> None:
        match event:
            case TextDelta():
                self._stream(event)
            case Notice(text, is_warning=True):
                self._line(f"warning: {text}", "yellow")
            case Notice(text):
                self._line(text, "dim")
            case ModelSwitched(to, cause):
                self._line(f"warning: switching to {to}: {cause}", "yellow")
            case CallStarted(call):
                self._line(f"-> {call.name} {to_json(call.arguments)}", "cyan")
            case MessageAdded(ToolResult() as result):
                preview = shorten(to_json(result.content), _RESULT_PREVIEW_CHARS)
                style = "green" if result.status == "ok" else "red"
                self._line(f"<- {result.call.name} {result.status}: {preview}", style)
            case MessageAdded(User(text, by_runner=True, kind=kind)):
                self._line(f"runner ({kind}): {shorten(text, _RESULT_PREVIEW_CHARS)}", "dim")
            case MessageAdded(Assistant(text, kind="second_look")):
                self._line(f"model (second_look): {text}", "dim")
            case TurnEnded(result):
                for warning in result.warnings:
                    label = "error" if warning.kind == "error" else f"warning ({warning.kind})"
                    self._line(f"{label}: {warning.message}", "yellow")
                self._line(summary(result), "bold")

    def approve(self, call: ToolCall) -> Decision:
        """Ask on the terminal, unless the user has already said yes."""
        if call.is_confirmed or (call.name in self.always and not call.doubt):
            return True
        if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
            fix = f"give --allow {call.name}, or mark it read_only=True if it changes nothing"
            more = ". The guard doubts this call, so --allow is not enough" if call.doubt else ""
            self._line(f"{call.name} needs a yes, and there is no terminal: {fix}{more}", "yellow")
            return NOBODY_TO_ASK
        self._line(
            f"The model wants to run {call.name} with {_exact(call.arguments)}", "bold yellow"
        )
        for path, value in leaves(call.arguments):
            origin = _ORIGINS[call.sources.get(path, "nowhere")]
            if path in call.records:
                origin += f": {shorten(_exact(call.records[path]), _RECORD_CHARS)}"
            style = "bold red" if path in call.untraced else "yellow"
            self._line(f"  {path} = {shorten(_exact(value), _RECORD_CHARS)}  <- {origin}", style)
        if call.doubt:
            self._line(call.doubt, "bold yellow")
        _discard_typed_keys()
        self._stderr.out("Run it? [y]es, [N]o, [a]lways, or say why not: ", end="", highlight=False)
        answer = sys.stdin.readline().strip()
        if answer.lower() in ("a", "always"):
            self.always.add(call.name)
            return True
        return is_yes(answer) or (answer.lower() not in ("", "n", "no") and answer)

    def _stream(self, delta: TextDelta) -> None:
        text = delta.text
        if self._streaming != delta.is_reasoning:
            self._end_line()
            text = ("reasoning: " if delta.is_reasoning else "model: ") + text
        # Indented, so that a model's line cannot pass for one of ours.
        text = printable(text).replace("\n", "\n  ")
        self._stderr.out(text, style="dim", end="", highlight=False)
        self._streaming = delta.is_reasoning

    def _line(self, text: str, style: str) -> None:
        self._end_line()
        self._stderr.out(printable(text).replace("\n", "\n  "), style=style, highlight=False)

    def _end_line(self) -> None:
        if self._streaming is not None:
            self._stderr.out("")
        self._streaming = None


def _exact(value: object) -> str:
    """The value's repr, with long runs of spaces counted, so that nothing in it can hide."""
    return re.sub(" {20,}", lambda run: f"[{len(run[0])} spaces]", repr(value))


def _discard_typed_keys() -> None:
    """Discard keys that were typed before the question, so that they cannot approve a call."""
    if sys.platform == "win32":
        import msvcrt

        while msvcrt.kbhit():
            msvcrt.getwch()
    else:
        import termios

        with suppress(OSError, termios.error):
            termios.tcflush(sys.stdin, termios.TCIFLUSH)


def progress_bar() -> "rich.progress.Progress":
    import rich.progress

    return rich.progress.Progress(
        *rich.progress.Progress.get_default_columns(),
        rich.progress.MofNCompleteColumn(),
        console=rich.console.Console(stderr=True),
        speed_estimate_period=3600,
        redirect_stdout=False,
    )


def summary(result: Result) -> str:
    succeeded = sum(call.status == "ok" for call in result.calls)
    refused = sum(call.status in ("invalid", "denied") for call in result.calls)
    ran = len(result.calls) - refused
    kinds = f"{_counted(result.reads, 'read')}, {_counted(result.writes, 'write')}"
    calls = f"{_counted(ran, 'call')} ran ({kinds}), {ran - succeeded} failed"
    calls = calls if ran else "no tool ran"
    calls += f", {refused} refused" if refused else ""
    return f"{result.status}: {calls} ({result.usage.seconds:.1f} s, session {result.session_id})"


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
