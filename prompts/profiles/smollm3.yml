# After a result SmolLM3 answers at once, unless it is reminded that it may go on. With tools listed,
# it declines general questions. Example turns cure that, but then it leaves the tag off its calls.
match: smollm3
match_template: named SmolLM, trained by Hugging Face\.
native_prompt: ../smollm3_prompt.yml
dialect:
  after_results: >-
    If you now have what I asked for, tell me in plain words, with no function call. If something is
    still missing, make the next call now.
  after_error: >-
    A call failed. If a result or the error gives the right value, call again with that value.
    Otherwise tell me what failed.
  after_refusal: >-
    If it is general knowledge, tell me what you know, briefly. If it needs live data or an action,
    say that you can't.
