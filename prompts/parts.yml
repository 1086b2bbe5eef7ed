# Pieces that are added to any prompt, the user's own included.
scratch_pad: |
  Before you call functions or answer, record your reasoning and your plan in one scratch pad:
  <scratch_pad>
  Goal: (the user's task)
  Actions:
  - (each call that you plan, as result = functions.name(parameter=value), or None)
  Observation: (what functions have returned so far, or None)
  Reflection: (whether the functions fit and you have every argument, or can now answer)
  </scratch_pad>
  A plan calls nothing. After it, make the planned calls in the usual way, or answer in plain words.
examples: |
  These examples show the format:
  {examples}
# After a list of calls, a small model would call a function for any question, but for the last line.
notes: |
  For reference, some earlier requests:
  {examples}
  Use the functions for anything that they can look up or do. Answer a question of general knowledge yourself.
date: Today's date is {date}.
