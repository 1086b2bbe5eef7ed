# What `hermes-fc tune` says to a model that words tasks, and the lines that it tries in a prompt.

request:
  role: >-
    You turn a clumsy draft into one short, natural request, as a person would type it. Keep its
    meaning, and copy every name, code and number exactly. Add nothing.
  examples:
    - query: What is the price of the part "BR-220"?
      answer: How much does part BR-220 cost?
    - query: What is the floor of the room of the guests "Ada Byrne"?
      answer: Which floor is Ada Byrne's room on?
    - query: What is the email of the author of the book of the loan "L-17"?
      answer: What's the email of the author whose book is on loan L-17?
    - query: What is the rent of the flats "Oslo", the one called "Harbour View"?
      answer: How much is the rent for Harbour View in Oslo?
    - query: What is the size of the room "R4", and the size of the room "R9"?
      answer: How big are rooms R4 and R9?
    - query: 'Renew loan: the loans of the readers "Omar Diaz", weeks 2.'
      answer: Renew Omar Diaz's loan for 2 weeks.
    - query: 'Move order: order "o_55". Do not say which date.'
      answer: Please move order o_55 to another date.
    - query: 'Delete note: Do not say which note id.'
      answer: Delete my note.
answer:
  role: You answer the question in one short sentence, using the given result exactly.
  examples:
    - query: "Which floor is Ada Byrne's room on?\nResult: 4"
      answer: Ada Byrne's room is on floor 4.
field:
  role: You name the one field that holds the answer to the question.
  examples:
    - query: "How many beds does room R4 have?\nFields: room, floor, bed_count"
      answer: bed_count
values:
  role: You make up short, realistic arguments for a function, as one JSON object.
  examples:
    - query: 'invite_guest: Invite a guest. Make up: email, arrival, nights.'
      answer: {email: j.silva@example.com, arrival: "2027-06-14", nights: 3}
    - query: 'add_remark: Add a remark to an order. Make up: remark, mobile.'
      answer: {remark: Leave it at the door, mobile: 07700 900123}

drafts:
  question: What is {subjects}?
  and: ", and "
  of: " of "
  the: the {noun}
  picked: ", the one called {label}"
  write: "{action}: {values}"
  leave_out: Do not say which {name}.
  with_result: "{query}\nResult: {facts}"
  with_fields: "{query}\nFields: {fields}"
  values: "{name}: {description} Make up: {names}."
  asking: What is the {name}?

# Tasks that need no tool, whatever the tools are.
general:
  - {query: "Which planet is closest to the sun?", facts: [Mercury], answer: Mercury is.}
  - {query: "How many days are there in a leap year?", facts: ["366"], answer: There are 366.}
  - {query: "Who composed The Four Seasons?", facts: [Vivaldi], answer: Antonio Vivaldi did.}
  - {query: "What language is spoken in Brazil?", facts: [Portuguese], answer: Portuguese.}

lines:
  convention: "{tool} takes {name} written like {values}."
  link: "{tool} needs the {name} that {source} returns."
  gives: "{tool} gives the {field}."
  needless call: Answer a question of general knowledge yourself, with no function.
  missed question: If the request lacks a value that no function can find, ask for it.
  no call: The earlier requests are only examples. Get fresh results for each new request.
  wrong count: Take one step at a time, and go on until the whole request is done.
