"""Which of a bank's examples a query is shown."""

import random
import re
from collections import Counter
from collections.abc import Callable, Sequence

from hermes_core.fewshot.examples import Example
from hermes_core.tools.ranking import shared_words, words

Likeness = Callable[[str, Sequence[str]], list[float]]


def select_examples(
    bank: Sequence[Example], count: int, method: str, query: str, seed: int | None
) -> list[Example]:
    """Up to `count` examples, none of which is the query itself."""
    others = [example for example in bank if not query or words(example.query) != words(query)]
    if method == "random":
        # The whole bank is shuffled, so that a larger count adds to a smaller one's choice.
        others = random.Random(seed or 0).sample(others, len(others))
    elif method == "cover" and count < len(others):
        others = covering(others, count)
    elif method in BY_QUERY and query and count:
        scores = BY_QUERY[method](query, [example.example or example.query for example in others])
        others = [others[n] for n in sorted(range(len(others)), key=lambda n: -scores[n])]
    return others[:count]


def covering(bank: Sequence[Example], count: int) -> list[Example]:
    """Each next example is the one that shows most of what has been shown least."""
    left, chosen, shown = [(_features(e), e) for e in bank], list[Example](), Counter[str]()
    while left and len(chosen) < count:
        best = max(left, key=lambda each: sum(0.25 ** shown[lesson] for lesson in each[0]))
        left.remove(best)
        shown.update(best[0])
        chosen.append(best[1])
    return chosen


def _features(example: Example) -> list[str]:
    """Its tools, their parameters, and the values that were not there to be copied."""
    lessons, seen = set(), set(words(example.query))
    for calls in example.rounds:
        for call in calls:
            lessons |= {call.name, *(f"{call.name}.{name}" for name in call.arguments)}
            lessons |= {
                f"{name}={re.sub('[0-9.]+', '0', str(value))}"
                for name, value in call.arguments.items()
                if not seen.issuperset(words(str(value)))
            }
        seen.update(words(str([(call.result, call.error) for call in calls])))
    return sorted(lessons or {"no call"})


def _shared_meaning(query: str, texts: Sequence[str]) -> list[float]:
    from hermes_core.engine.encoder import likeness  # It needs torch.

    return likeness(query, texts)


BY_QUERY: dict[str, Likeness] = {"similar": shared_words, "embedding": _shared_meaning}
