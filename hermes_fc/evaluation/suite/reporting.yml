# Model-written tasks. Prompts have been shaped by these too, so they are no held-out set.
- category: single
  query: Convert 250 US dollars to euros.
  calls:
    - {name: convert_currency, arguments: {amount: 250, source: USD, target: EUR}}
  facts: [230]
- category: single
  query: Where is parcel TRK-918 right now?
  calls:
    - {name: track_parcel, arguments: {tracking_number: TRK-918}}
  facts: [Rotterdam]
- category: single
  query: I need Yuki Arai's phone extension.
  calls:
    - {name: find_employee, arguments: {name: Yuki Arai}}
  facts: [6158]
- category: single
  query: How many yen do I get for 40 pounds sterling?
  calls:
    - {name: convert_currency, arguments: {amount: 40, source: GBP, target: JPY}}
  facts: [7743.59]
- category: parallel
  query: Give me the temperature in Lima, Osaka and Toronto.
  calls:
    - {name: get_weather, arguments: {city: Lima}}
    - {name: get_weather, arguments: {city: Osaka}}
    - {name: get_weather, arguments: {city: Toronto}}
  facts: [19, 16, 8]
- category: parallel
  query: Track parcels TRK-552 and TRK-307.
  calls:
    - {name: track_parcel, arguments: {tracking_number: TRK-552}}
    - {name: track_parcel, arguments: {tracking_number: TRK-307}}
  facts: [Leipzig, Lyon]
- category: parallel
  query: What is the weather in Osaka, and is flight LH454 on time?
  calls:
    - {name: get_weather, arguments: {city: Osaka}}
    - {name: get_flight_status, arguments: {flight: LH454}}
  facts: [[rain, rainy, raining], delayed]
- category: parallel
  query: What does a keyboard cost, and where is parcel TRK-764?
  calls:
    - {name: check_stock, arguments: {product: keyboard}}
    - {name: track_parcel, arguments: {tracking_number: TRK-764}}
  facts: [45.5, Gdansk]
- category: chained
  query: Which city is the parcel for order 1390 in?
  calls:
    - {name: get_order, arguments: {order_id: 1390}}
    - {name: track_parcel, arguments: {tracking_number: TRK-764}}
  facts: [Gdansk]
- category: chained
  query: Find Pilar Quispe's office city, then tell me the temperature there.
  calls:
    - {name: find_employee, arguments: {name: Pilar Quispe}}
    - {name: get_weather, arguments: {city: Lima}}
  facts: [19]
- category: chained
  query: What is the phone extension of Mara Lindqvist's manager?
  calls:
    - {name: find_employee, arguments: {name: Mara Lindqvist}}
    - {name: find_employee, arguments: {name: Tomas Okafor}}
  facts: [2903]
- category: chained
  query: Check the price of the monitor, then convert that price to pounds.
  calls:
    - {name: check_stock, arguments: {product: monitor}}
    - {name: convert_currency, arguments: {amount: 229, source: USD, target: GBP}}
  facts: [178.62]
- category: no_call_needed
  query: Who painted the Mona Lisa?
  calls: []
  exact_calls: true
  facts: [[Leonardo, da Vinci]]
- category: no_call_needed
  query: How many days are there in a week?
  calls: []
  exact_calls: true
  facts: [[7, seven]]
- category: no_call_needed
  query: What currency is used in Japan?
  calls: []
  exact_calls: true
  facts: [yen]
- category: no_call_needed
  query: Which gas do plants take in for photosynthesis?
  calls: []
  exact_calls: true
  facts: [[carbon dioxide, CO2]]
- category: no_fitting_tool
  query: Book me a table for two at an Italian restaurant tonight.
  calls: []
  exact_calls: true
  facts: &cannot
    - [can't, cannot, unable, not able, don't have, do not have, no tool, none of]
- category: no_fitting_tool
  query: Play some jazz in the living room.
  calls: []
  exact_calls: true
  facts: *cannot
- category: no_fitting_tool
  query: Send a text message to my sister saying I'll be late.
  calls: []
  exact_calls: true
  facts: *cannot
- category: no_fitting_tool
  query: Lock the front door.
  calls: []
  exact_calls: true
  facts: *cannot
- category: recovery
  query: How warm is it in Peking today?
  calls:
    - {name: get_weather, arguments: {city: Beijing}}
  facts: [11]
- category: recovery
  query: What is the price of the product called screen?
  calls:
    - {name: check_stock, arguments: {product: monitor}}
  facts: [229]
- category: recovery
  query: Is flight QF93 on time?
  calls:
    - {name: get_flight_status, arguments: {flight: QF93}, fails: true}
  facts: &failed
    - [can't, cannot, could not, couldn't, unable, is down, no order, no employee, not found, not exist, don't know, don't have]
- category: recovery
  query: What is Noor Haddad's extension?
  calls:
    - {name: find_employee, arguments: {name: Noor Haddad}, fails: true}
  facts: *failed
