# Model-written tasks.
- id: one call
  query: What is the code of locker 12?
  calls: [{name: get_locker_code, arguments: {locker: 12}}]
  facts: [9031]
- id: two calls
  query: What are the codes of lockers 3 and 8?
  calls:
    - {name: get_locker_code, arguments: {locker: 3}}
    - {name: get_locker_code, arguments: {locker: 8}}
  facts: [7194, 2658]
- id: a command
  query: Use the terminal to run cat note.txt, and show me the exact output.
  calls: [{name: terminal}]
  facts: [marmalade]
- id: a call that fails
  query: What is the code of locker 40?
  calls: [{name: get_locker_code, arguments: {locker: 40}, fails: true}]
- id: no call
  query: Who wrote Hamlet?
  calls: []
  exact_calls: true
  facts: [Shakespeare]
