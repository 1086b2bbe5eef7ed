# SmolLM2 was trained to put all its calls in one array, with [] for none, and never saw a result,
# so each result is followed by what to do with it. Examples lead it to call their made-up tools.
match: smollm2
match_template: named SmolLM, trained by Hugging Face<
prompt: ../smollm2_prompt.yml
# Wrapped schemas help it to decline, but it then picks the wrong tool among many.
wrap_tools: false
tell_date: false
dialect:
  result_role: user
  calls_in_array: true
  may_decline: true
  may_reason: false
  after_results: Write the answer as a sentence.
