"""The statistics keep their promises on simulated experiments."""

import numpy as np
import pytest
from scipy import stats

from hermes_fc.evaluation.statistics import ALPHA, accuracy, compare, p_value


def share_significant(gain, repeats, draws=0.0, trials=400):
    """30 tasks of mixed difficulty. A draw of examples moves all of a repeat's chances alike."""
    dice, found = np.random.default_rng(0), 0
    for _ in range(trials):
        chances = dice.uniform(0.1, 0.75, (30, 1))
        moved = [chances + lift + dice.normal(0, draws, repeats) for lift in (0, gain)]
        found += p_value(*(dice.random((30, repeats)) < each for each in moved)) < ALPHA
    return found / trials


@pytest.mark.parametrize("repeats", [3, 5, 10])
def test_about_one_alarm_in_twenty_is_false(repeats):
    assert 0.02 <= share_significant(0, repeats) <= 0.07


def test_lucky_draws_of_examples_are_not_taken_for_a_gain():
    assert share_significant(0, 5, draws=0.15) <= 0.09


def test_power_rises_with_repeats():
    one, three, five, ten = (share_significant(0.15, repeats) for repeats in (1, 3, 5, 10))
    assert one < three < five < ten
    assert five >= 0.7


def test_the_interval_of_the_best_of_twelve_allows_for_its_luck():
    tables = np.random.default_rng(0).random((300, 12, 30)) < 0.6
    best = [accuracy(max(table, key=sum), best_of=12) for table in tables]
    assert sum(each.low <= 0.6 <= each.high for each in best) >= 0.94 * len(best)


def test_on_task_means_it_is_the_paired_t_test():
    first, second = np.random.default_rng(1).integers(0, 6, (2, 20)) / 5
    (difference, p), expected = compare(first, second), stats.ttest_rel(second, first)
    assert p == pytest.approx(expected.pvalue)
    assert (difference.low, difference.high) == pytest.approx(expected.confidence_interval())


@pytest.mark.parametrize(("tasks", "is_significant"), [(1, False), (3, False), (15, True)])
def test_the_same_gain_on_every_task_counts_once_there_are_enough(tasks, is_significant):
    difference, p = compare([0.4] * tasks, [0.7] * tasks)
    assert (p < ALPHA, difference.low > 0) == (is_significant, is_significant)


def test_repeats_that_differ_as_wholes_widen_the_interval():
    even = [[n % 3 == repeat for repeat in range(3)] for n in range(30)]
    uneven = [[True, False, False]] * 30
    assert accuracy(uneven).high > accuracy(even).high + 0.2
