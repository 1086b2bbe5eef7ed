# After a result SmolLM3 answers at once, unless it is reminded that it may go on. With tools listed,
# it declines general questions. Example turns cure that, but then it leaves the tag off its calls.
# Hearing the query again keeps it from guessing after one call, but after more it starts over.
match: smollm3
match_template: named SmolLM, trained by Hugging Face\.
native_prompt: ../smollm3_prompt.yml
help: [second_look, force_look_around, call_again]
dialect:
  after_first_result: >-
    {query} If the result lacks it, do not guess, but call the next function with <tool_call>.
    Otherwise answer in plain words.
  after_results: >-
    If you now have what I asked for, tell me in plain words, with no function call. If something is
    still missing, make the next call now.
  after_error: >-
    A call failed. If a result or the error gives the right value, call again with that value.
    Otherwise tell me what failed.
  after_refusal: >-
    No function is needed for general knowledge, and you are allowed to answer it. Only if it needs
    live data or an action, say that you can't. In one sentence: {query}
