# Model-written, and set apart from train.yml before any run. Run these only to publish a figure.
- id: test_parcels_0
  category: convention
  tools: parcels.py
  query: "What does it cost to post 6 kg to Italy?"
  calls: quote_parcel(weight=6000, zone="EU1")
  facts: [27]
- id: test_parcels_1
  category: convention
  tools: parcels.py
  query: "Quote me for a 2.5 kg package to Australia."
  calls: quote_parcel(weight=2500, zone="WW2")
  facts: [30.5]
- id: test_parcels_2
  category: convention
  tools: parcels.py
  query: "Has anything happened with parcel 5320?"
  calls: track_parcel(code="PX-5320")
  facts: [delayed]
- id: test_parcels_3
  category: convention
  tools: parcels.py
  query: "Arrange a collection on Wednesday afternoon and tell me the booking."
  calls: book_pickup(slot="we-pm")
  facts: [K56]
- id: test_parcels_4
  category: single
  tools: parcels.py
  query: "What's the phone number of the Dundee depot?"
  calls: get_depot_phone(depot="Dundee")
  facts: [555-0178]
- id: test_parcels_5
  category: parallel
  tools: parcels.py
  query: "Which depots have parcels 1287 and 7654?"
  calls: track_parcel(code="PX-1287"); track_parcel(code="PX-7654")
  facts: [Leeds, Dundee]
- id: test_parcels_6
  category: parallel
  tools: parcels.py
  query: "Compare the prices of 5 kg to Germany and 5 kg to Canada."
  calls: quote_parcel(weight=5000, zone="EU1"); quote_parcel(weight=5000, zone="WW2")
  facts: [23, 58]
- id: test_parcels_7
  category: chain
  tools: parcels.py
  query: "Get me the phone number of the depot that is holding parcel 8816."
  calls: track_parcel(code="PX-8816"); get_depot_phone(depot="Dundee")
  facts: [555-0178]
- id: test_parcels_8
  category: recovery
  tools: parcels.py
  query: "Tell me the status of parcel number 3000."
  calls: fails(track_parcel(code="PX-3000")); track_parcel(code="PX-7654")
  other_calls: track_parcel(code="PX-7654")
  facts: [weighed]
- id: test_parcels_9
  category: no_tool
  tools: parcels.py
  query: "What is the capital of Scotland?"
  calls: none
  exact_calls: true
  facts: [Edinburgh]
- id: test_greenhouse_0
  category: convention
  tools: greenhouse.py
  query: "Is bay 9 too hot? Tell me the temperature."
  calls: read_sensor(bay="GH09", sensor="tmp")
  facts: [23.5]
- id: test_greenhouse_1
  category: convention
  tools: greenhouse.py
  query: "How damp is the air in bay 1?"
  calls: read_sensor(bay="GH01", sensor="hum")
  facts: [55]
- id: test_greenhouse_2
  category: convention
  tools: greenhouse.py
  query: "Run the sprinklers in bay 11 for 4 minutes. How much water does that use?"
  calls: water_bay(bay="GH11", duration=240)
  facts: [56]
- id: test_greenhouse_3
  category: convention
  tools: greenhouse.py
  query: "I want bay 7's vent 40% open. What gap does that make?"
  calls: open_vent(bay="GH07", opening=0.4)
  facts: [32]
- id: test_greenhouse_4
  category: single
  tools: greenhouse.py
  query: "Which bay has the chard?"
  calls: find_crop(crop="chard")
  facts: [[GH09, bay 9]]
- id: test_greenhouse_5
  category: parallel
  tools: greenhouse.py
  query: "What are the temperatures in bays 2 and 6?"
  calls: read_sensor(bay="GH02", sensor="tmp"); read_sensor(bay="GH06", sensor="tmp")
  facts: [16.5, 20.5]
- id: test_greenhouse_6
  category: chain
  tools: greenhouse.py
  query: "What's the temperature in the bay with the mint?"
  calls: find_crop(crop="mint"); read_sensor(bay="GH05", sensor="tmp")
  facts: [19.5]
- id: test_greenhouse_7
  category: chain
  tools: greenhouse.py
  query: "Find the okra and water it for 6 minutes. I need the litres."
  calls: find_crop(crop="okra"); water_bay(bay="GH07", duration=360)
  facts: [60]
- id: test_greenhouse_8
  category: recovery
  tools: greenhouse.py
  query: "How humid is bay 12?"
  calls: fails(read_sensor(bay="GH12", sensor="hum")); read_sensor(bay="GH11", sensor="hum")
  other_calls: read_sensor(bay="GH11", sensor="hum")
  facts: [85]
- id: test_greenhouse_9
  category: no_tool
  tools: greenhouse.py
  query: "What is the green pigment in leaves called?"
  calls: none
  exact_calls: true
  facts: [chlorophyll]
- id: test_helpdesk_0
  category: convention
  tools: helpdesk.py
  query: "Where in the company does Thuy Nguyen work?"
  calls: get_user(login="nguyen.t")
  facts: [Design]
- id: test_helpdesk_1
  category: convention
  tools: helpdesk.py
  query: "Nobody can reach the internet, and we need it fixed at once. Ticket number, please."
  calls: open_ticket(queue="Q-NET", priority=90)
  facts: [8290]
- id: test_helpdesk_2
  category: convention
  tools: helpdesk.py
  query: "The mouse wheel squeaks. Log a ticket for whenever you have time, and give me the number."
  calls: open_ticket(queue="Q-HW", priority=10)
  facts: [7110]
- id: test_helpdesk_3
  category: convention
  tools: helpdesk.py
  query: "Dele Okafor forgot his password. Get him a new one and tell me what it is."
  calls: log_contact(login="okafor.d"); reset_password(login="okafor.d")
  facts: [plum517]
- id: test_helpdesk_4
  category: single
  tools: helpdesk.py
  query: "How many months of warranty does LT-649 have?"
  calls: get_warranty(asset="LT-649")
  facts: [26]
- id: test_helpdesk_5
  category: parallel
  tools: helpdesk.py
  query: "Which laptops do Luca Ferrari and Thuy Nguyen use?"
  calls: get_user(login="ferrari.l"); get_user(login="nguyen.t")
  facts: [LT-836, LT-649]
- id: test_helpdesk_6
  category: chain
  tools: helpdesk.py
  query: "Check Dele Okafor's laptop, then how much warranty it has left."
  calls: get_user(login="okafor.d"); get_warranty(asset="LT-517")
  facts: [7]
- id: test_helpdesk_7
  category: chain
  tools: helpdesk.py
  query: "For how many more months is Mara Voss's computer covered?"
  calls: get_user(login="voss.m"); get_warranty(asset="LT-204")
  facts: [19]
- id: test_helpdesk_8
  category: recovery
  tools: helpdesk.py
  query: "Which laptop was Sanna Holm given?"
  calls: fails(get_user(login="holm.s")); get_user(login="berg.s")
  other_calls: get_user(login="berg.s")
  facts: [LT-372]
- id: test_helpdesk_9
  category: no_tool
  tools: helpdesk.py
  query: "How many bits make a byte?"
  calls: none
  exact_calls: true
  facts: [[8, eight]]
- id: test_ledger_0
  category: convention
  tools: ledger.py
  query: "Record a flight that cost 215 euros, and send me the voucher."
  calls: add_expense(amount=21500, account="6100")
  facts: [V163]
- id: test_ledger_1
  category: convention
  tools: ledger.py
  query: "Breakfast with a client came to 23.80. Enter it; what's the voucher?"
  calls: add_expense(amount=2380, account="6240")
  facts: [V252]
- id: test_ledger_2
  category: convention
  tools: ledger.py
  query: "Total up our meals for February 2026."
  calls: get_total(account="6240", period="26M02")
  facts: [414]
- id: test_ledger_3
  category: convention
  tools: ledger.py
  query: "How high were travel expenses in November 2026?"
  calls: get_total(account="6100", period="26M11")
  facts: [577]
- id: test_ledger_4
  category: single
  tools: ledger.py
  query: "Which id does the supplier Ombra have?"
  calls: find_supplier(name="Ombra")
  facts: [S-93]
- id: test_ledger_5
  category: parallel
  tools: ledger.py
  query: "For August 2026, give me both the travel total and the meals total."
  calls: get_total(account="6100", period="26M08"); get_total(account="6240", period="26M08")
  facts: [466, 636]
- id: test_ledger_6
  category: chain
  tools: ledger.py
  query: "How big is our unpaid bill with Ombra?"
  calls: find_supplier(name="Ombra"); get_debt(supplier_id="S-93")
  facts: [64]
- id: test_ledger_7
  category: chain
  tools: ledger.py
  query: "Find Brightwell's id, then what we owe them."
  calls: find_supplier(name="Brightwell"); get_debt(supplier_id="S-42")
  facts: [348.5]
- id: test_ledger_8
  category: recovery
  tools: ledger.py
  query: "How much are we due to pay Tollgate?"
  calls: fails(find_supplier(name="Tollgate")); find_supplier(name="Brightwell"); get_debt(supplier_id="S-42")
  other_calls: find_supplier(name="Brightwell"); get_debt(supplier_id="S-42")
  facts: [348.5]
- id: test_ledger_9
  category: no_tool
  tools: ledger.py
  query: "Which currency is used in Japan?"
  calls: none
  exact_calls: true
  facts: [yen]
- id: test_booking_0
  category: json
  schema: booking.json
  query: "A single room for Nadia Petrova, please, for six nights with breakfast."
  expected: {guest: "Petrova, Nadia", room: SGL, nights: 6, breakfast: true}
- id: test_booking_1
  category: json
  schema: booking.json
  query: "Owen Price here. Two of us, one double, two nights, and no breakfast thanks."
  expected: {guest: "Price, Owen", room: DBL, nights: 2, breakfast: false}
- id: test_booking_2
  category: json
  schema: booking.json
  query: "Reserve a double with breakfast for a fortnight. The guest is Leila Haddad."
  expected: {guest: "Haddad, Leila", room: DBL, nights: 14, breakfast: true}
- id: test_booking_3
  category: json
  schema: booking.json
  query: "Just tonight, a single, nothing to eat. Name: Erik Sandvik."
  expected: {guest: "Sandvik, Erik", room: SGL, nights: 1, breakfast: false}
- id: test_booking_4
  category: json
  schema: booking.json
  query: "Grace Mensah wants bed and breakfast in a single for 8 nights."
  expected: {guest: "Mensah, Grace", room: SGL, nights: 8, breakfast: true}
- id: test_booking_5
  category: json
  schema: booking.json
  query: "Three nights in a double for Paolo Conti, without breakfast."
  expected: {guest: "Conti, Paolo", room: DBL, nights: 3, breakfast: false}
