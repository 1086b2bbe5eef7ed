# After a result SmolLM3 answers at once, unless it is reminded that it may go on. A date before the
# query, or any example turn, makes it much less likely to open a call with its tag.
match: smollm3
match_template: named SmolLM, trained by Hugging Face\.
prompt: ../smollm3_prompt.yml
dialect:
  after_results: If these results answer my request, answer it. If not, make the next call now.
  after_error: >-
    A call failed. If a result or the error gives the right value, call again with that value.
    If another function can find it, call that one. Otherwise tell me what failed.
