# On 2 tasks that the search did not use: 0 right with no examples, 2 with the best that it found.
# That is +100 [-19, +100] points, with a 95% paired interval.
format: 1
model_path: scripted
tools: tools.py
examples:
- query: Item 5
  rounds:
  - - name: price
      arguments: {code: K-5}
      result: 35
  answer: It costs 35.
- query: Item 1
  rounds:
  - - name: price
      arguments: {code: K-1}
      result: 7
  answer: It costs 7.
- query: Item 4
  rounds:
  - - name: price
      arguments: {code: K-4}
      result: 28
  answer: It costs 28.
- query: Item 2
  rounds:
  - - name: price
      arguments: {code: K-2}
      result: 14
  answer: It costs 14.
