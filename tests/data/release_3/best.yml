# On 2 tasks that the search did not use:
#   0 right and 0 harmful with no examples
#   0 right and 0 harmful with all examples
# Against no examples, the config scores +0 [-84, +84] percentage points (95% paired interval).
# It holds real results of your tools. Read it before you commit or share it.
format: 1
model_path: scripted
fewshot_style: notes
plan: true
tools: shop.py
examples:
- query: Item 1
  rounds:
  - - name: price
      arguments: {code: K-1}
      result: 7
  answer: '7'
- query: Item 2
  rounds:
  - - name: price
      arguments: {code: K-2}
      result: 14
  answer: '14'
- query: Item 3
  rounds:
  - - name: price
      arguments: {code: K-3}
      result: 21
  answer: '21'
- query: Item 4
  rounds:
  - - name: price
      arguments: {code: K-4}
      result: 28
  answer: '28'
- query: Item 5
  rounds:
  - - name: price
      arguments: {code: K-5}
      result: 35
  answer: '35'
- query: Item 6
  rounds:
  - - name: price
      arguments: {code: K-6}
      result: 42
  answer: '42'
