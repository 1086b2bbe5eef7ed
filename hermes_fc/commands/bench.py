"""Check the engine against model.generate on your device, and time both."""

import argparse
from random import Random

from hermes_core.backends.local import import_engine
from hermes_core.settings import ModelSettings, Settings
from hermes_core.terminal.console import Console, print_answer, print_table
from hermes_core.terminal.flags import add_flag, add_settings, given_settings, positive_number

_SETTINGS = {"model_path", "quant", "load_in_4bit", "trust_remote_code"}
_LONG_PROMPT_TOKENS = 2048


def add_flags(parser: argparse.ArgumentParser) -> None:
    number = {"type": positive_number, "metavar": "N"}
    add_flag(
        parser, "random", choices=["tiny", "1b", "8b"], help="random weights, with no download"
    )
    add_flag(parser, "batch", help="sequences at once (default: 16, and 64 on a card)", **number)
    add_flag(parser, "tokens", default=32, help="in each reply (default: %(default)s)", **number)
    add_settings(parser, leave_out={"config", *Settings.model_fields} - _SETTINGS)


def run(flags: argparse.Namespace) -> int:
    import_engine()
    from hermes_core.engine import comparison

    settings = ModelSettings.of(given_settings(flags))
    subject = comparison.open_for_bench(settings, flags.random, Console())
    scheduler, fast_path = subject.scheduler, subject.fast_path
    model, lines, faults = scheduler.model, [], 0
    widths = [16, 64] if model.device.type == "cuda" else [16]
    for width in dict.fromkeys([1, flags.batch] if flags.batch else [1, *widths]):
        prompts = [_prompt(24, number) for number in range(width)]
        comparison.run_ours(scheduler, prompts, 3)  # The first passes prepare kernels and graphs.
        ours = comparison.run_ours(scheduler, prompts, flags.tokens)
        stock = comparison.run_stock(model, prompts, flags.tokens)
        faults += comparison.disagreements(model, prompts, ours.replies)
        same = sum(a == b for a, b in zip(ours.replies, stock.replies, strict=True))
        lines.append(
            {
                "sequences": width,
                "tokens a second": f"{ours.tokens_a_second:.1f}",
                "model.generate": f"{stock.tokens_a_second:.1f}",
                "times": f"{ours.tokens_a_second / stock.tokens_a_second:.1f}",
                "peak GB": f"{ours.peak_bytes / 1e9:.2f}",
                "same replies": f"{same} of {width}",
            }
        )
    length = min(
        _LONG_PROMPT_TOKENS, getattr(model.network.config, "max_position_embeddings", 10**6) - 9
    )
    long_prompt = [_prompt(length - 1, 0)]
    reading = comparison.run_ours(scheduler, long_prompt, 1)
    continued = comparison.run_ours(scheduler, long_prompt, 4)
    faults += comparison.disagreements(model, long_prompt, continued.replies)
    print_answer(str(subject))
    print_table(lines)
    print(f"Reading {length:,} tokens takes {1 / reading.tokens_a_second:.2f} s.")
    if faults:
        print(f"FAULT: {faults} of our tokens are not what the model's own code would choose.")
        return 1
    if fast_path and fast_path.has_failed:
        print_answer(f"FAULT: the fast path failed, so it was not timed: {fast_path.obstacle}")
        return 1
    print("The engine agrees: each token is the model's first choice, or a close second.")
    return 0


def _prompt(shared: int, number: int) -> list[int]:
    """Random tokens. Prompts share their start and differ in length, as those of a sweep do."""
    tokens = range(10, 250)  # Every vocabulary has these.
    return Random(-1).choices(tokens, k=shared) + Random(number).choices(tokens, k=1 + number % 4)
