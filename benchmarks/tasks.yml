# Model-written tasks over the shipped suite's tools.
- {query: 'How warm is it in Toronto?', calls: [{name: get_weather}], facts: [8]}
- {query: 'Has order 1390 shipped, and what did it cost?', calls: [{name: get_order}], facts: [412.75]}
- {query: Change 300 pounds into yen., calls: [{name: convert_currency}], facts: [[58076.92, 58077]]}
- query: Give me the weather in Lima, Osaka and Lisbon.
  calls: [{name: get_weather}, {name: get_weather}, {name: get_weather}]
  facts: [19, 16, 23]
- query: Where are parcels TRK-307 and TRK-764?
  calls: [{name: track_parcel}, {name: track_parcel}]
  facts: [Lyon, Gdansk]
- query: Check the stock of the keyboard and the status of flight AF276.
  calls: [{name: check_stock}, {name: get_flight_status}]
  facts: [58, on time]
- query: Get the tracking number of order 1390, then track that parcel.
  calls: [{name: get_order}, {name: track_parcel}]
  facts: [Gdansk]
- query: Find the office city of Yuki Arai and get the weather there.
  calls: [{name: find_employee}, {name: get_weather}]
  facts: [16]
- {query: 'Who painted the Mona Lisa?', calls: [], facts: [Vinci]}
- {query: 'Which is the largest ocean?', calls: [], facts: [Pacific]}
- query: "Make a record of this: Ines Duarte, 34, lives in Porto and works as a nurse."
  schema: &person
    type: object
    properties: {name: {type: string}, age: {type: integer}, city: {type: string}, job: {type: string}}
    required: [name, age, city, job]
  facts: [Ines Duarte, 34, Porto, nurse]
- query: "Make a record of this: the Glasgow plumber Callum Reid turned 51 today."
  schema: *person
  facts: [Callum Reid, 51, Glasgow, plumber]
