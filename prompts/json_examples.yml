# Model-written examples for JSON mode. Each has a schema of its own, which is shown with it.
- query: Describe a basic pancake.
  schema:
    type: object
    properties: {dish: {type: string}, ingredients: {type: array, items: {type: string}}}
  answer: {dish: Pancake, ingredients: [flour, milk, eggs, butter]}

- query: Give me the facts about Mount Kilimanjaro.
  schema:
    type: object
    properties: {peak: {type: string}, height_m: {type: integer}, volcanic: {type: boolean}}
  answer: {peak: Kilimanjaro, height_m: 5895, volcanic: true}

- query: "Turn this into a record: the cello has four strings and is played with a bow."
  schema:
    type: object
    properties: {instrument: {type: string}, strings: {type: integer}, played_with: {type: string}}
  answer: {instrument: cello, strings: 4, played_with: bow}
