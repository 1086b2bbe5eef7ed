"""What the runner of experiments costs by itself, with a model that only follows a script.

python benchmarks/many_tasks.py 3000      time and memory over that many tasks
python benchmarks/many_tasks.py batch     how full a batch of 64 stays, over 12 settings of 13 tasks
"""

import sys
import threading
import time
from itertools import cycle, islice

import psutil

import hermes_fc
import prompter
from hermes_core.messages import ToolCall, is_query, results_of_turn

TOOLS = "benchmarks/real_tasks/garage/tools.py"
TASKS = "benchmarks/real_tasks/garage/tasks.yml"
WIDTH, SECONDS_A_REPLY = 64, 1.0


class NullModel:
    """Makes a task's expected calls one by one, and then answers. Each reply takes `seconds`."""

    model_name = description = "a null model"
    template = identity = max_context = None

    def __init__(self, tasks, seconds=0.0):
        self._calls = {task.query: task.calls or [] for task in tasks}
        self._seconds, self._lock = seconds, threading.Lock()
        self.replies, self.busy, self.samples = 0, 0, []

    def render(self, request):
        return ""

    def count_tokens(self, request):
        return 0

    def load(self):
        pass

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
            self.samples += [(time.perf_counter(), self.busy)] if self._seconds else []


def run(tasks, model, **options):
    prompter.open_backend = lambda *_: model
    rows = [task.model_dump(include={"query", "calls"}) for task in tasks]
    return hermes_fc.evaluate(rows, tools=TOOLS, assist="none", **options)


def many(tasks, count):
    us, scored = psutil.Process(), []

    def note_memory():
        while not done.wait(1):
            scored.append(us.memory_info().rss // 2**20)

    done, started = threading.Event(), time.perf_counter()
    threading.Thread(target=note_memory).start()
    found = run(list(islice(cycle(tasks), count)), NullModel(tasks))
    done.set()
    quarters = [scored[len(scored) * n // 4 - 1] for n in range(1, 5)]
    print(f"{count} tasks, {found.accuracy:.0%} right: {time.perf_counter() - started:.1f} s")
    print(f"MB after each quarter: {quarters}; {threading.active_count()} threads")


def batch(tasks):
    model = NullModel(tasks, SECONDS_A_REPLY)
    run(tasks[:13], model, concurrency=WIDTH, max_depth=list(range(5, 17)))
    times, counts = zip(*model.samples, strict=True)
    work = sum(n * (end - start) for n, start, end in zip(counts, times, times[1:], strict=False))
    seconds = times[-1] - times[0]
    print(
        f"{seconds:.1f} s; at most {max(counts)} replies at once, {work / seconds:.0f} on average"
    )


if __name__ == "__main__":
    from hermes_fc.evaluation.tasks import load_tasks

    written = load_tasks([TASKS], "all", None)
    batch(written) if sys.argv[1] == "batch" else many(written, int(sys.argv[1]))
