# Pieces that are added to any prompt, the user's own included.
scratch_pad: |
  Begin every reply with your reasoning, inside <scratch_pad></scratch_pad> tags:
  <scratch_pad>
  Goal: what the user wants
  Actions:
  - result = functions.name(parameter=value), one line for each call that you plan, or None
  Observation: what the results so far say, or None
  Reflection: whether the functions fit and you have every argument, or can now answer
  </scratch_pad>
  The plan runs nothing. After it, make the calls or give the answer.
examples: |
  These examples show the format:
  {examples}
# After a list of calls, a small model would call a function for any question, but for the last line.
notes: |
  For reference, some earlier requests:
  {examples}
  Use the functions for anything that they can look up or do. Answer a question of general knowledge yourself.
date: Today is {date}.
