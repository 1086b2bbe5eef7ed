# SmolLM2 was trained to put all its calls in one array, with [] for none, and never saw a result.
match: smollm2
prompt: ../smollm2_prompt.yml
num_fewshot: 4
tell_date: false
dialect:
  result_role: user
  calls_in_array: true
  may_decline: true
