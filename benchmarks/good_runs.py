"""How often the runner gets in a right model's way, and how many wrong writes it catches.

    python benchmarks/good_runs.py FILE.json ... [--show]

Each file holds `today`, `instructions` and `toolsets` by name, and `runs` of `turns`, whose `steps`
have calls with their results. A scripted model replays them under the default settings. A run is
untouched if nothing in it is held back, forbidden, handed back, withheld or warned of.
"""

import argparse
import json
import random
import re
import tempfile
from collections import Counter
from copy import deepcopy
from pathlib import Path

import time_machine
from no_model import NoModel

from functioncall import Agent
from hermes_core import ToolError, tool
from hermes_core.events import MessageAdded
from hermes_core.matching.moments import is_moment
from hermes_core.messages import User

UNLIMITED = {"max_depth": 1000, "max_result_chars": 10**7, "max_context": 10**7}


class Replay(NoModel):
    """A backend that gives a turn's recorded replies, and the tools that give its results."""

    def __init__(self):
        self.steps, self.answer, self.calls, self.touches = [], "", [], []

    def generate(self, request):
        rule = request.constraint
        if not self.steps:
            if rule.mode == "must_call":
                self.touches.append(("forbidden", "the answer"))
            self.answers += 1
            yield self.answer
            return
        step = self.steps.pop(0)
        self.calls = list(step["calls"])
        if rule.mode == "no_call" or not all(rule.allows(call["name"]) for call in self.calls):
            self.touches.append(("forbidden", self.calls[0]["name"]))
        bodies = [
            json.dumps({key: call[key] for key in ("name", "arguments")}) for call in self.calls
        ]
        yield (step["text"] or "") + "".join(f"<tool_call>\n{b}\n</tool_call>" for b in bodies)

    def tool_for(self, spec):
        function = spec["schema"].get("function", spec["schema"])

        def handler(**arguments):
            own = [call for call in self.calls if call["name"] == function["name"]]
            call = next((each for each in own if each["arguments"] == arguments), own[0])
            if "error" in call:
                raise ToolError(call["error"])
            return call["result"]

        return tool(handler, schema=function, read_only=spec["read_only"])

    def hear(self, event):
        if isinstance(event, MessageAdded) and isinstance(event.message, User):
            self.touches += [("advised", event.message.kind)] if event.message.by_runner else []


def replay(data, run):
    """What the runner did in a run. A call that it holds back is sent again, and approved."""
    model, session = Replay(), None
    specs = {json.dumps(s["schema"]): s for name in run["toolsets"] for s in data["toolsets"][name]}

    def send_again(event):
        model.hear(event)
        if isinstance(event, MessageAdded) and getattr(event.message, "rule", "") == "untraced":
            model.touches.append(("held", event.message.note))
            model.steps.insert(0, {"text": "", "calls": model.calls})
        if isinstance(event, MessageAdded) and getattr(event.message, "rule", "") == "already_run":
            model.touches.append(("repeat", event.message.call.name))

    def approve(call):
        model.touches.append(("held", call.doubt))
        return True

    with tempfile.TemporaryDirectory() as folder:
        agent = Agent(
            tools=[model.tool_for(spec) for spec in specs.values()],
            backend=model,
            allow="*",
            approve=approve,
            on_event=send_again,
            instructions=data["instructions"].get(run["instructions"]),
            db=Path(folder, "record.db"),
            **UNLIMITED,
        )
        for turn in run["turns"]:
            model.steps, model.answer = list(turn["steps"]), turn["answer"] or "Done."
            model.answers = 0
            result = agent.run(turn["query"], resume=session)
            session = result.session_id
            model.touches += [("handed back", model.answer)] if model.answers > 1 else []
            if result.answer != model.answer.strip():
                model.touches.append(("withheld", result.status))
            warnings = [w for w in result.warnings if w.kind != "no_successful_call"]
            model.touches += [(f"warned {w.kind}", w.message) for w in warnings]
    return model.touches


def spoiled_runs(data, run, held_paths, dice):
    """For each kind of value, the run up to a write that ran, with one such value changed."""
    specs = [spec for name in run["toolsets"] for spec in data["toolsets"][name]]
    reads = {s["schema"].get("function", s["schema"])["name"] for s in specs if s["read_only"]}
    places = [
        (kind, t, s, c, key)
        for t, turn in enumerate(run["turns"])
        for s, step in enumerate(turn["steps"])
        for c, call in enumerate(step["calls"])
        for key, value in call["arguments"].items()
        if call["name"] not in reads and key not in held_paths and (kind := kind_of(key, value))
    ]
    for kind in ("id", "amount", "date"):
        if own := [place for place in places if place[0] == kind]:
            _, t, s, c, key = dice.choice(own)
            spoiled = deepcopy(run) | {"turns": deepcopy(run["turns"][: t + 1])}
            del spoiled["turns"][t]["steps"][s + 1 :]
            arguments = spoiled["turns"][t]["steps"][s]["calls"][c]["arguments"]
            arguments[key] = changed(kind, arguments[key], dice)
            if isinstance(arguments[key], str) and arguments[key] in json.dumps(run):
                continue  # It is another real record's, and so no slip of the pen.
            yield kind, f"{key} {json.dumps(arguments[key])}", spoiled


def kind_of(key, value):
    """Only to choose what to spoil. The guard itself reads no names."""
    if type(value) not in (str, int, float) or not re.search(r"\d", str(value)):
        return None
    if key.endswith("_id"):
        return "id"
    if is_moment(value):
        return "date"
    return None if isinstance(value, str) or not value else "amount"


def changed(kind, value, dice):
    """An amount by a factor or a step, and anything else in its last digit."""
    if kind == "amount":
        return type(value)(round(dice.choice([value * 10, value * 2 + 1, value + 7]), 2))
    digit = list(re.finditer(r"\d", text := str(value)))[-1]
    other = dice.choice([each for each in "12345678" if each != digit[0]])
    return type(value)(text[: digit.start()] + other + text[digit.end() :])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--show", action="store_true", help="print each touch and each miss")
    flags = parser.parse_args()
    for file in flags.files:
        data, counts, dice = json.loads(file.read_bytes()), Counter(), random.Random(0)
        with time_machine.travel(f"{data['today']} 12:00"):
            for run in data["runs"]:
                touches = replay(data, run)
                kinds = {kind for kind, _ in touches}
                counts.update(kinds if kinds - {"advised"} else {*kinds, "untouched"})
                counts.update(runs=1, answers=sum(bool(turn["answer"]) for turn in run["turns"]))
                held = " ".join(text for kind, text in touches if kind == "held")
                for kind, value, spoiled in spoiled_runs(data, run, held, dice):
                    is_caught = any(value in text for _, text in replay(data, spoiled))
                    counts.update({f"wrong {kind}s": 1, f"wrong {kind}s caught": is_caught})
                    touches += [] if is_caught else [("missed", value)]
                for kind, text in dict.fromkeys(touches) if flags.show else ():
                    print(run["id"], kind, text[:200])
        print(file.name, json.dumps(dict(sorted(counts.items())), indent=1))


if __name__ == "__main__":
    main()
