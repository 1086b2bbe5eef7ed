"""What a step costs our Python as a conversation grows. Each turn is a look-up and an answer.

python benchmarks/long_chat.py [TOKENIZER]
"""

import json
import sys
import time
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from steered_model import steered_model

from functioncall import Agent

LENGTHS, CHATS = (800, 8000), 9


def get_order(number: int) -> dict:
    """Read an order."""
    lines = [{"item": f"part-{number}-{n}", "count": n, "price": number + n / 4} for n in (1, 2)]
    return {"number": number, "status": "shipped", "placed": "2026-03-14", "lines": lines}


def reply_to(prompt):
    asked = prompt.rpartition("What is in order ")[2]
    number = int(asked.partition("?")[0])
    if "<tool_call>" in asked:
        return f"Order {number} has part-{number}-1 and part-{number}-2, and it has been shipped."
    call = json.dumps({"name": "get_order", "arguments": {"number": number}})
    return f"<tool_call>\n{call}\n</tool_call>"


def chat(agent, numbers):
    """The CPU seconds of a step, in the first turn whose prompts reach each of the lengths."""
    session = None
    for length in LENGTHS:
        tokens = 0
        while tokens < length:
            started = time.process_time()
            result = agent.run(f"What is in order {next(numbers)}?", resume=session)
            seconds = time.process_time() - started
            assert (result.status, len(result.calls)) == ("done", 1), result
            session, tokens = result.session_id, result.usage.prompt_tokens / 2
        yield seconds / 2


if __name__ == "__main__":
    with steered_model(reply_to, *sys.argv[1:]) as (settings, _), TemporaryDirectory() as folder:
        agent = Agent(tools=[get_order], read_only="*", db=Path(folder, "chat.db"), **settings)
        agent.backend.load()
        numbers = count(1000)
        chats = [list(chat(agent, numbers)) for _ in range(CHATS)]
    for length, seconds in zip(LENGTHS, zip(*chats, strict=True), strict=True):
        print(f"at {length:,} tokens: {1000 * median(seconds):.1f} ms of CPU a step")
