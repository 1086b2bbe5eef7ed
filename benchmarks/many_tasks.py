"""What the runner of experiments costs by itself, with a model that only follows a script.

python benchmarks/many_tasks.py 3000      time and memory over that many tasks
python benchmarks/many_tasks.py batch     how full a batch of 64 stays, over 12 settings of 13 tasks
"""

import sys
import threading
import time
from contextlib import contextmanager
from itertools import cycle, islice

import psutil
from no_model import NoModel

import hermes_fc
import prompter
from hermes_core.messages import ToolCall, is_query, results_of_turn
from hermes_fc.evaluation.tasks import load_tasks

TOOLS = "benchmarks/real_tasks/garage/tools.py"
TASKS = "benchmarks/real_tasks/garage/tasks.yml"
WIDTH, SECONDS_A_REPLY = 64, 5.0


class NullModel(NoModel):
    """Makes a task's expected calls one by one, and then answers. Each reply takes `seconds`."""

    def __init__(self, tasks, seconds=0.0):
        self._calls = {task.query: task.calls or [] for task in tasks}
        self._seconds, self._lock = seconds, threading.Lock()
        self.busy = 0

    def generate(self, request):
        self._count(+1)
        time.sleep(self._seconds)
        self._count(-1)
        query = next(m.content for m in reversed(request.messages) if is_query(m))
        left = self._calls[query][len(results_of_turn(request.messages)) :]
        yield ToolCall(left[0].name, left[0].arguments) if left else "Done."

    def _count(self, change):
        with self._lock:
            self.busy += change


def run(tasks, model, **options):
    prompter.open_backend = lambda *_: model
    rows = [task.model_dump(include={"query", "calls"}) for task in tasks]
    return hermes_fc.evaluate(rows, tools=TOOLS, assist="none", **options)


@contextmanager
def sampled(measure, every):
    values, done = [], threading.Event()

    def sample():
        while not done.wait(every):
            values.append(measure())

    threading.Thread(target=sample, daemon=True).start()
    yield values
    done.set()


def many(tasks, count):
    us, started = psutil.Process(), time.perf_counter()
    with sampled(lambda: us.memory_info().rss // 2**20, every=1) as sizes:
        found = run(list(islice(cycle(tasks), count)), NullModel(tasks))
    print(f"{count} tasks, {found.accuracy:.0%} right: {time.perf_counter() - started:.0f} s")
    print("MB after each quarter:", *(sizes[len(sizes) * n // 4 - 1] for n in range(1, 5)))


def batch(tasks):
    model = NullModel(tasks, SECONDS_A_REPLY)
    with sampled(lambda: model.busy, every=2) as busy:
        run(tasks[:13], model, concurrency=WIDTH, max_depth=list(range(5, 17)))
    print("Replies being written, every 2 s:", *busy)


if __name__ == "__main__":
    written = load_tasks([TASKS], "all", None)
    batch(written) if sys.argv[1] == "batch" else many(written, int(sys.argv[1]))
