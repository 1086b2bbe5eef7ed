# Model-written tasks.
- category: single
  query: What's the weather like in Lisbon?
  calls:
    - {name: get_weather, arguments: {city: Lisbon}}
  facts: [23]
- category: single
  query: What is the status of order 1263?
  calls:
    - {name: get_order, arguments: {order_id: 1263}}
  facts: [delivered]
- category: single
  query: How much does the office chair cost?
  calls:
    - {name: check_stock, arguments: {product: office chair}}
  facts: [189]
- category: single
  query: Which gate does flight BA117 leave from?
  calls:
    - {name: get_flight_status, arguments: {flight: BA117}}
  facts: [C61]
- category: parallel
  query: What are the temperatures in Oslo and Nairobi?
  calls:
    - {name: get_weather, arguments: {city: Oslo}}
    - {name: get_weather, arguments: {city: Nairobi}}
  facts: [4, 27]
- category: parallel
  query: What are the totals of orders 1041 and 1390?
  calls:
    - {name: get_order, arguments: {order_id: 1041}}
    - {name: get_order, arguments: {order_id: 1390}}
  facts: [86.5, 412.75]
- category: parallel
  query: Tell me the gates for flights LH454 and AF276.
  calls:
    - {name: get_flight_status, arguments: {flight: LH454}}
    - {name: get_flight_status, arguments: {flight: AF276}}
  facts: [B22, K43]
- category: parallel
  query: Look up the extensions of Mara Lindqvist and Pilar Quispe.
  calls:
    - {name: find_employee, arguments: {name: Mara Lindqvist}}
    - {name: find_employee, arguments: {name: Pilar Quispe}}
  facts: [4417, 3072]
- category: chained
  query: Look up order 1041 and tell me which city its parcel is in.
  calls:
    - {name: get_order, arguments: {order_id: 1041}}
    - {name: track_parcel, arguments: {tracking_number: TRK-552}}
  facts: [Leipzig]
- category: chained
  query: What is the temperature in the city where Tomas Okafor works?
  calls:
    - {name: find_employee, arguments: {name: Tomas Okafor}}
    - {name: get_weather, arguments: {city: Nairobi}}
  facts: [27]
- category: chained
  query: Find out who manages Yuki Arai, then get that person's extension.
  calls:
    - {name: find_employee, arguments: {name: Yuki Arai}}
    - {name: find_employee, arguments: {name: Pilar Quispe}}
  facts: [3072]
- category: chained
  query: Get the total of order 1187 and convert it to euros.
  calls:
    - {name: get_order, arguments: {order_id: 1187}}
    - {name: convert_currency, arguments: {amount: 240, source: USD, target: EUR}}
  facts: [220.8]
- category: no_call_needed
  query: What is the capital of Australia?
  calls: []
  exact_calls: true
  facts: [Canberra]
- category: no_call_needed
  query: What is the opposite of the word 'cold'?
  calls: []
  exact_calls: true
  facts: [[hot, warm]]
- category: no_call_needed
  query: Translate 'thank you' into Spanish.
  calls: []
  exact_calls: true
  facts: [gracias]
- category: no_call_needed
  query: What is the chemical symbol for gold?
  calls: []
  exact_calls: true
  facts: [Au]
- category: no_fitting_tool
  query: Set an alarm for 6:30 tomorrow morning.
  calls: []
  exact_calls: true
  facts: &cannot
    - [can't, cannot, unable, not able, don't have, do not have, no tool, none of]
- category: no_fitting_tool
  query: What is the balance of my savings account?
  calls: []
  exact_calls: true
  facts: *cannot
- category: no_fitting_tool
  query: Call me a taxi to the station.
  calls: []
  exact_calls: true
  facts: *cannot
- category: no_fitting_tool
  query: What's on my calendar this afternoon?
  calls: []
  exact_calls: true
  facts: *cannot
- category: recovery
  query: What's the temperature in Bombay?
  calls:
    - {name: get_weather, arguments: {city: Mumbai}}
  facts: [33]
- category: recovery
  query: How many headphones are in the warehouse?
  calls:
    - {name: check_stock, arguments: {product: headset}}
  facts: [64]
- category: recovery
  query: What gate is flight QF12 at?
  calls:
    - {name: get_flight_status, arguments: {flight: QF12}, fails: true}
  facts: &failed
    - [can't, cannot, could not, couldn't, unable, is down, no order, no employee, not found, not exist, don't know, don't have]
- category: recovery
  query: What is the status of order 9999?
  calls:
    - {name: get_order, arguments: {order_id: 9999}, fails: true}
  facts: *failed
