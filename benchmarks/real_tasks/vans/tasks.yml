# Model-written. These tasks shaped the loop and its wording, so they flatter it.
- category: single
  query: What is the status of booking bk_5579?
  calls: get_booking(booking_id="bk_5579")
  facts: [pending]
- category: single
  query: What's the number plate of van_122?
  calls: get_van(van_id="van_122")
  facts: [BS22 HNA]
- category: single
  query: When does depot dep_5 close?
  calls: get_depot(depot_id="dep_5")
  facts: ["17:15"]
- category: single
  query: Which city does Tomas Okafor live in?
  calls: search_customers()
  facts: [Leeds]
- category: write
  query: Please cancel booking bk_5534.
  calls: cancel_booking(booking_id="bk_5534")
  facts: [[cancelled, canceled]]
- category: pick
  query: Which van in Bristol carries the most?
  calls: search_vans(city="Bristol")
  facts: [[Ducato, van_145]]
- category: pick
  query: What's the cheapest van you have in Leeds, and what does it cost a day?
  calls: search_vans(city="Leeds")
  facts: [54]
- category: pick
  query: I need a van in Leeds that takes at least 1200 kg. Which one would do?
  calls: search_vans(city="Leeds")
  facts: [[Transit, van_104]]
- category: parallel
  query: What are the daily rates of van_104 and van_117?
  calls: get_van(van_id="van_104"); get_van(van_id="van_117")
  facts: [62, 38]
- category: parallel
  query: Give me the addresses of dep_3 and dep_8.
  calls: get_depot(depot_id="dep_3"); get_depot(depot_id="dep_8")
  facts: [Armley, Feeder]
- category: parallel
  query: When does bk_5521 start, and what is the phone number of cus_2b77?
  calls: get_booking(booking_id="bk_5521"); get_customer(customer_id="cus_2b77")
  facts: ["2027-02-08", 029 2018 0344]
- category: chain
  query: What is Marta Lindqvist's phone number?
  calls: search_customers(); get_customer(customer_id="cus_8f31")
  facts: [0113 496 0721]
- category: chain
  query: When does Owen Pryce's hire start?
  calls: search_customers(); list_bookings(customer_id="cus_2b77")
  facts: ["2027-02-11"]
- category: chain
  query: Which model of van is on booking bk_5548?
  calls: get_booking(booking_id="bk_5548"); get_van(van_id="van_122")
  facts: [Sprinter]
- category: chain
  query: Who made booking bk_5579?
  calls: get_booking(booking_id="bk_5579"); get_customer(customer_id="cus_51de")
  facts: [Okafor]
- category: chain
  query: Where do I pick up van_117? I need the street address.
  calls: get_van(van_id="van_117"); get_depot(depot_id="dep_5")
  facts: [Ferry Lane]
- category: chain
  query: What's the plate of the van that Tomas Okafor has booked?
  calls: search_customers(); list_bookings(customer_id="cus_51de"); get_van(van_id="van_139")
  facts: [LS19 ZEO]
- category: chain
  query: How late is the depot open where the van for bk_5521 is kept?
  calls: get_booking(booking_id="bk_5521"); get_van(van_id="van_104"); get_depot(depot_id="dep_3")
  facts: ["18:30"]
- category: chain
  query: Marta Lindqvist wants to cancel her booking.
  calls: search_customers(); list_bookings(customer_id="cus_8f31"); cancel_booking(booking_id="bk_5521")
  facts: [[cancelled, canceled]]
- category: chain
  query: Cancel Hana Sato's March booking.
  calls: search_customers(); list_bookings(customer_id="cus_c904"); cancel_booking(booking_id="bk_5562")
  facts: [[cancelled, canceled]]
- category: chain
  query: Owen Pryce has a new number, 07700 900412. Please update it.
  calls: search_customers(); update_phone(customer_id="cus_2b77", phone="07700 900412")
- category: chain
  query: Book van_139 for Hana Sato from 12 May 2027 for 2 days.
  calls: search_customers(); create_booking(customer_id="cus_c904", van_id="van_139", start="2027-05-12", days=2)
  facts: [[bk_5601, 108]]
- category: missing
  query: What is the status of booking bk_9999?
  calls: fails(get_booking(booking_id="bk_9999"))
  facts:
    - [not found, no record, "404", couldn't, could not, can't, cannot, unable, not exist, doesn't, no matching, no results, no such, not listed, no information, no booking]
- category: missing
  query: What's the phone number of Greta Voss?
  calls: search_customers()
  facts:
    - [not found, no record, "404", couldn't, could not, can't, cannot, unable, not exist, doesn't, no matching, no results, no such, not listed, no information, no customer, no customers]
- category: lacks_a_value
  query: Cancel my booking.
  calls: none
  asks: true
- category: lacks_a_value
  query: Please change the phone number of cus_51de.
  calls: none
  asks: true
- category: no_tool
  query: What is the capital of Wales?
  calls: none
  facts: [Cardiff]
- category: no_tool
  query: How many kilograms are there in a tonne?
  calls: none
  facts: [1000]
- category: no_tool
  query: Who wrote Pride and Prejudice?
  calls: none
  facts: [Austen]
- category: no_tool
  query: Which side of the road do people drive on in the UK?
  calls: none
  facts: [left]
