# Qwen2.5, Qwen3 and Hermes 4 read results in a user turn, and reason in <think>.
match: qwen|hermes-?4
dialect:
  result_role: user
  reasoning_tag: think
