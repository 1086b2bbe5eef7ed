"""Check the engine against model.generate on your device, and time both."""

import argparse

from hermes_core.backends.opening import import_engine
from hermes_core.events import Notice
from hermes_core.settings import ModelSettings, Settings
from hermes_core.terminal.console import Console, print_table
from hermes_core.terminal.flags import add_flag, add_settings, given_settings, positive_number

_SETTINGS = {"model_path", "quant", "load_in_4bit", "trust_remote_code"}


def add_flags(parser: argparse.ArgumentParser) -> None:
    number = {"type": positive_number, "metavar": "N"}
    add_flag(parser, "batch", help="sequences at once (default: as in eval)", **number)
    add_flag(parser, "tokens", default=32, help="in each reply (default: %(default)s)", **number)
    add_settings(parser, leave_out={"config", *Settings.model_fields} - _SETTINGS)


def run(flags: argparse.Namespace) -> int:
    settings, console = ModelSettings.of(given_settings(flags)), Console()
    engine = import_engine()(settings, None)
    from hermes_core.engine.comparison import disagreements, run_ours, run_stock

    console(Notice(engine.description))
    scheduler, width = engine.load(console), flags.batch or engine.width
    model = scheduler.model
    prompts = [engine.tokenizer.encode(_prompt(number)) for number in range(width)]
    lines, faults = [], 0
    run_ours(scheduler, prompts[:1], 2)  # The first pass prepares kernels.
    for batch in (prompts[:size] for size in dict.fromkeys([1, width])):
        stock = run_stock(model, batch, flags.tokens)
        ours = run_ours(scheduler, batch, flags.tokens)
        same = sum(a == b for a, b in zip(ours.replies, stock.replies, strict=True))
        faults += disagreements(model, batch, ours.replies)
        lines += [
            {
                "sequences": len(batch),
                "engine": name,
                "tokens a second": f"{each.tokens_a_second:.1f}",
                "peak memory": f"{each.peak_bytes / 1e9:.2f} GB",
                "same replies": f"{same} of {len(batch)}" if each is ours else "",
            }
            for name, each in [("model.generate", stock), ("hermes-fc", ours)]
        ]
    print_table(lines)
    if faults:
        print(f"FAULT: {faults} of our tokens are not what the model's own code would choose.")
    else:
        print("The engine agrees: each token is the model's first choice, or a close second.")
    return int(faults > 0)


def _prompt(number: int) -> str:
    """They start alike and differ in length, as the prompts of a sweep do."""
    squares = ", ".join(str(n * n) for n in range(number + 1, number + 3 + number % 4))
    return f"A square number is a whole number times itself. Here are some, in order: {squares},"
