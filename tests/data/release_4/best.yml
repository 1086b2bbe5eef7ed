# The gain was not measured, for lack of tasks, runs or time. Check it with eval.
format: 1
model_path: scripted
open_with: list_codes
tools: shop.py
examples: []
