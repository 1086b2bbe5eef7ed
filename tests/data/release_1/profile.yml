# SmolLM2 was trained to put all its calls in one array, with [] for none, and never saw a result,
# so each result is followed by what to do with it. Examples lead it to call their made-up tools.
match: smollm2
prompt: prompt.yml
# Wrapped schemas help it to decline, but it then picks the wrong tool among many.
wrap_tools: false
tell_date: false
dialect:
  result_role: user
  calls_in_array: true
  may_decline: true
  may_reason: false
  after_results: Write the answer as a sentence.
  after_error: Call the function again, with the value that the error suggests.
  doubts: {guess_below: 0.7, unwilling_below: 0.8, hesitant_below: 0.985, sure_above: 0.997}
