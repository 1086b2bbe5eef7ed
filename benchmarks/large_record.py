"""How long listing and searching take in a record of 100,000 messages."""

import random
import tempfile
import timeit
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median

from scale import Instant

from functioncall import Agent
from hermes_core.record import sessions
from hermes_core.record.database import Database


def tool_0(number: int) -> str:
    """Say some words."""
    return " ".join(f"word{random.randrange(20_000)}" for _ in range(20))


def main(path: Path) -> None:
    agent = Agent(tools=[tool_0], backend=Instant(4), db=path)
    with closing(Database(path)) as database:  # Kept open, it is quicker to fill.
        for number in range(10_000):
            agent.run(f"Question {number} about prices")
        print(f"At {database.rows('SELECT count(*) FROM messages')[0][0]:,} messages:")

    def milliseconds(read: Callable[[Database], object]) -> float:
        def open_and_read() -> None:
            with closing(Database(path)) as database:
                read(database)

        return 1000 * median(timeit.repeat(open_and_read, number=1))

    print(f"list: {milliseconds(partial(sessions.list_sessions, limit=20)):.1f} ms")
    for text in ("word12345", "prices", "question 77", "word", "absent"):
        print(
            f"search {text}: {milliseconds(partial(sessions.search, text=text, limit=20)):.1f} ms"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder, "large.db"))
