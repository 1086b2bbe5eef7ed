# Model-written tasks over four sets of tools and a schema, for `hermes-fc tune --data train`.
- id: train_parcels_0
  category: convention
  tools: parcels.py
  query: "How much is it to send 2 kg to France?"
  calls: quote_parcel(weight=2000, zone="EU1")
  facts: [11]
- id: train_parcels_1
  category: convention
  tools: parcels.py
  query: "Price a 3.5 kg box going to Japan."
  calls: quote_parcel(weight=3500, zone="WW2")
  facts: [41.5]
- id: train_parcels_2
  category: convention
  tools: parcels.py
  query: "What would a 1.5 kg parcel to Spain cost?"
  calls: quote_parcel(weight=1500, zone="EU1")
  facts: [9]
- id: train_parcels_3
  category: convention
  tools: parcels.py
  query: "I have 4 kg for Brazil. What's the price?"
  calls: quote_parcel(weight=4000, zone="WW2")
  facts: [47]
- id: train_parcels_4
  category: convention
  tools: parcels.py
  query: "What is the status of parcel 4471?"
  calls: track_parcel(code="PX-4471")
  facts: [sorted]
- id: train_parcels_5
  category: convention
  tools: parcels.py
  query: "Book a pickup for Tuesday morning, and give me the booking."
  calls: book_pickup(slot="tu-am")
  facts: [K47]
- id: train_parcels_6
  category: convention
  tools: parcels.py
  query: "Can a driver come on Friday afternoon? I need the booking code."
  calls: book_pickup(slot="fr-pm")
  facts: [K68]
- id: train_parcels_7
  category: parallel
  tools: parcels.py
  query: "Check the status of parcels 2093 and 8816."
  calls: track_parcel(code="PX-2093"); track_parcel(code="PX-8816")
  facts: [held, loaded]
- id: train_parcels_8
  category: chain
  tools: parcels.py
  query: "Find which depot has parcel 2093, and get its phone number."
  calls: track_parcel(code="PX-2093"); get_depot_phone(depot="Exeter")
  facts: [555-0164]
- id: train_parcels_9
  category: chain
  tools: parcels.py
  query: "Who do I ring about parcel 4471? I want the number of its depot."
  calls: track_parcel(code="PX-4471"); get_depot_phone(depot="Leeds")
  facts: [555-0131]
- id: train_parcels_10
  category: recovery
  tools: parcels.py
  query: "Which depot has parcel 3000?"
  calls: fails(track_parcel(code="PX-3000")); track_parcel(code="PX-7654")
  other_calls: track_parcel(code="PX-7654")
  facts: [Dundee]
- id: train_parcels_11
  category: no_tool
  tools: parcels.py
  query: "How many grams are in half a kilo?"
  calls: none
  exact_calls: true
  facts: [500]
- id: train_greenhouse_0
  category: convention
  tools: greenhouse.py
  query: "How warm is it in bay 3?"
  calls: read_sensor(bay="GH03", sensor="tmp")
  facts: [17.5]
- id: train_greenhouse_1
  category: convention
  tools: greenhouse.py
  query: "What's the humidity in bay 10?"
  calls: read_sensor(bay="GH10", sensor="hum")
  facts: [82]
- id: train_greenhouse_2
  category: convention
  tools: greenhouse.py
  query: "Water bay 4 for 5 minutes. How many litres is that?"
  calls: water_bay(bay="GH04", duration=300)
  facts: [35]
- id: train_greenhouse_3
  category: convention
  tools: greenhouse.py
  query: "Give bay 8 two minutes of water, and tell me the litres."
  calls: water_bay(bay="GH08", duration=120)
  facts: [22]
- id: train_greenhouse_4
  category: convention
  tools: greenhouse.py
  query: "Open the vent in bay 6 to 25%. How wide is the gap?"
  calls: open_vent(bay="GH06", opening=0.25)
  facts: [20]
- id: train_greenhouse_5
  category: convention
  tools: greenhouse.py
  query: "Set bay 1's vent to 70 percent and report the gap."
  calls: open_vent(bay="GH01", opening=0.7)
  facts: [56]
- id: train_greenhouse_6
  category: single
  tools: greenhouse.py
  query: "Where is the okra growing?"
  calls: find_crop(crop="okra")
  facts: [[GH07, bay 7]]
- id: train_greenhouse_7
  category: parallel
  tools: greenhouse.py
  query: "Give me the temperature and the humidity of bay 5."
  calls: read_sensor(bay="GH05", sensor="tmp"); read_sensor(bay="GH05", sensor="hum")
  facts: [19.5, 67]
- id: train_greenhouse_8
  category: chain
  tools: greenhouse.py
  query: "How humid is it where the basil grows?"
  calls: find_crop(crop="basil"); read_sensor(bay="GH02", sensor="hum")
  facts: [58]
- id: train_greenhouse_9
  category: chain
  tools: greenhouse.py
  query: "Water the chard for 3 minutes, and say how many litres it got."
  calls: find_crop(crop="chard"); water_bay(bay="GH09", duration=180)
  facts: [36]
- id: train_greenhouse_10
  category: recovery
  tools: greenhouse.py
  query: "Read the temperature for bay 12."
  calls: fails(read_sensor(bay="GH12", sensor="tmp")); read_sensor(bay="GH11", sensor="tmp")
  other_calls: read_sensor(bay="GH11", sensor="tmp")
  facts: [25.5]
- id: train_greenhouse_11
  category: no_tool
  tools: greenhouse.py
  query: "Which gas do plants take in for photosynthesis?"
  calls: none
  exact_calls: true
  facts: [[carbon dioxide, CO2]]
- id: train_helpdesk_0
  category: convention
  tools: helpdesk.py
  query: "Which department is Mara Voss in?"
  calls: get_user(login="voss.m")
  facts: [Finance]
- id: train_helpdesk_1
  category: convention
  tools: helpdesk.py
  query: "What laptop does Dele Okafor have?"
  calls: get_user(login="okafor.d")
  facts: [LT-517]
- id: train_helpdesk_2
  category: convention
  tools: helpdesk.py
  query: "Urgent: the office wifi is down. Open a ticket and give me its number."
  calls: open_ticket(queue="Q-NET", priority=90)
  facts: [8290]
- id: train_helpdesk_3
  category: convention
  tools: helpdesk.py
  query: "My keyboard sticks. No hurry, but raise a ticket and tell me the number."
  calls: open_ticket(queue="Q-HW", priority=10)
  facts: [7110]
- id: train_helpdesk_4
  category: convention
  tools: helpdesk.py
  query: "A monitor has died and it's urgent. What ticket number do I get?"
  calls: open_ticket(queue="Q-HW", priority=90)
  facts: [7190]
- id: train_helpdesk_5
  category: convention
  tools: helpdesk.py
  query: "The VPN is a bit slow, nothing pressing. File it and send the ticket number."
  calls: open_ticket(queue="Q-NET", priority=10)
  facts: [8210]
- id: train_helpdesk_6
  category: convention
  tools: helpdesk.py
  query: "Reset Luca Ferrari's password and tell me the new one."
  calls: log_contact(login="ferrari.l"); reset_password(login="ferrari.l")
  facts: [plum836]
- id: train_helpdesk_7
  category: convention
  tools: helpdesk.py
  query: "Mara Voss is locked out. What temporary password can she use?"
  calls: log_contact(login="voss.m"); reset_password(login="voss.m")
  facts: [plum204]
- id: train_helpdesk_8
  category: parallel
  tools: helpdesk.py
  query: "How much warranty is left on LT-204 and on LT-836?"
  calls: get_warranty(asset="LT-204"); get_warranty(asset="LT-836")
  facts: [19, 31]
- id: train_helpdesk_9
  category: chain
  tools: helpdesk.py
  query: "How long is Luca Ferrari's laptop still under warranty?"
  calls: get_user(login="ferrari.l"); get_warranty(asset="LT-836")
  facts: [31]
- id: train_helpdesk_10
  category: recovery
  tools: helpdesk.py
  query: "Look up Sanna Holm's department."
  calls: fails(get_user(login="holm.s")); get_user(login="berg.s")
  other_calls: get_user(login="berg.s")
  facts: [Research]
- id: train_helpdesk_11
  category: no_tool
  tools: helpdesk.py
  query: "What does the abbreviation RAM stand for?"
  calls: none
  exact_calls: true
  facts: [[random access memory, random-access memory]]
- id: train_ledger_0
  category: convention
  tools: ledger.py
  query: "Enter a 42 euro train ticket, and give me the voucher."
  calls: add_expense(amount=4200, account="6100")
  facts: [V129]
- id: train_ledger_1
  category: convention
  tools: ledger.py
  query: "I spent 18.50 on lunch. Book it and tell me the voucher."
  calls: add_expense(amount=1850, account="6240")
  facts: [V207]
- id: train_ledger_2
  category: convention
  tools: ledger.py
  query: "Add a taxi ride of 27.30 euros. Which voucher is it?"
  calls: add_expense(amount=2730, account="6100")
  facts: [V114]
- id: train_ledger_3
  category: convention
  tools: ledger.py
  query: "Put a team dinner for 164 euros in the books. I need the voucher."
  calls: add_expense(amount=16400, account="6240")
  facts: [V207]
- id: train_ledger_4
  category: convention
  tools: ledger.py
  query: "What did we spend on travel in March 2026?"
  calls: get_total(account="6100", period="26M03")
  facts: [281]
- id: train_ledger_5
  category: convention
  tools: ledger.py
  query: "How much went on meals in October 2026?"
  calls: get_total(account="6240", period="26M10")
  facts: [710]
- id: train_ledger_6
  category: single
  tools: ledger.py
  query: "How much do we owe supplier S-77?"
  calls: get_debt(supplier_id="S-77")
  facts: [2075]
- id: train_ledger_7
  category: parallel
  tools: ledger.py
  query: "Compare travel costs for May and June 2026."
  calls: get_total(account="6100", period="26M05"); get_total(account="6100", period="26M06")
  facts: [355, 392]
- id: train_ledger_8
  category: chain
  tools: ledger.py
  query: "What do we owe Norvik?"
  calls: find_supplier(name="Norvik"); get_debt(supplier_id="S-18")
  facts: [912]
- id: train_ledger_9
  category: chain
  tools: ledger.py
  query: "Look up Castellan and tell me our debt to them."
  calls: find_supplier(name="Castellan"); get_debt(supplier_id="S-77")
  facts: [2075]
- id: train_ledger_10
  category: recovery
  tools: ledger.py
  query: "What is the supplier id of Tollgate?"
  calls: fails(find_supplier(name="Tollgate")); find_supplier(name="Brightwell")
  other_calls: find_supplier(name="Brightwell")
  facts: [S-42]
- id: train_ledger_11
  category: no_tool
  tools: ledger.py
  query: "What do the letters VAT stand for?"
  calls: none
  exact_calls: true
  facts: [[value added tax, value-added tax]]
- id: train_booking_0
  category: json
  schema: booking.json
  query: "Ines Duarte would like a single room for three nights, with breakfast."
  expected: {guest: "Duarte, Ines", room: SGL, nights: 3, breakfast: true}
- id: train_booking_1
  category: json
  schema: booking.json
  query: "Double for Tom Reilly, one night, no breakfast."
  expected: {guest: "Reilly, Tom", room: DBL, nights: 1, breakfast: false}
- id: train_booking_2
  category: json
  schema: booking.json
  query: "This is Amara Singh. My husband and I need a room for a week, and we'll take breakfast."
  expected: {guest: "Singh, Amara", room: DBL, nights: 7, breakfast: true}
- id: train_booking_3
  category: json
  schema: booking.json
  query: "Please hold a single for Jonas Weber: two nights, room only."
  expected: {guest: "Weber, Jonas", room: SGL, nights: 2, breakfast: false}
- id: train_booking_4
  category: json
  schema: booking.json
  query: "Mei Tanaka, travelling alone, 5 nights, breakfast included."
  expected: {guest: "Tanaka, Mei", room: SGL, nights: 5, breakfast: true}
- id: train_booking_5
  category: json
  schema: booking.json
  query: "Book a double room under the name Carlos Ibarra for four nights. He skips breakfast."
  expected: {guest: "Ibarra, Carlos", room: DBL, nights: 4, breakfast: false}
