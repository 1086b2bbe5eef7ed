"""Give the model one function, and look at what ran."""

from functioncall import Agent


def count_letters(word: str) -> int:
    """Count the letters in a word.

    Args:
        word: The word.
    """
    return len(word)


result = Agent(tools=[count_letters]).run("How many letters are in the word strawberry?")
for call in result.calls:
    print(call.name, call.arguments, call.status, call.result)
print(result.answer)
