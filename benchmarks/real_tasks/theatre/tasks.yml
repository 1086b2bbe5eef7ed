# Model-written before any model was run on these tools, and never shown to `tune`.
- category: single
  query: What time does shw_74 start?
  calls: get_show(showId="shw_74")
  facts: [["20:15", "8:15"]]
- category: single
  query: Which row is order ord_5518 in?
  calls: get_order(orderId="ord_5518")
  facts: [Balcony B]
- category: single
  query: How many people does ven_1 hold?
  calls: get_venue(venueId="ven_1")
  facts: [420]
- category: single
  query: How many loyalty points has pat_246 got?
  calls: get_patron(patronId="pat_246")
  facts: [560]
- category: write
  query: Refund ord_5526, please.
  calls: refund_order(orderId="ord_5526")
  facts: [refunded]
- category: pick
  query: Which drama has the cheapest tickets?
  calls: list_shows(genre="drama")
  facts: [Winter Orchard]
- category: pick
  query: What's the first comedy of the season?
  calls: list_shows(genre="comedy")
  facts: [Two Left Feet]
- category: pick
  query: How much is a ticket for the comedy Mind the Goat?
  calls: list_shows(genre="comedy")
  facts: [31]
- category: parallel
  query: Which rows are ord_5503 and ord_5541 in?
  calls: get_order(orderId="ord_5503"); get_order(orderId="ord_5541")
  facts: [Stalls F, Circle A]
- category: parallel
  query: I need the streets of ven_1 and ven_4.
  calls: get_venue(venueId="ven_1"); get_venue(venueId="ven_4")
  facts: [Wharf Road, Chapel Lane]
- category: parallel
  query: What is the title of shw_82, and the phone number of pat_204?
  calls: get_show(showId="shw_82"); get_patron(patronId="pat_204")
  facts: [Two Left Feet, 07700 900618]
- category: chain
  query: What is Oscar Nwosu's phone number?
  calls: find_patrons(); get_patron(patronId="pat_219")
  facts: [07700 900729]
- category: chain
  query: Which row is Carmen Ibarra sitting in?
  calls: find_patrons(); list_orders(patronId="pat_231")
  facts: [Stalls C]
- category: chain
  query: Who placed order ord_5541? I need the name.
  calls: get_order(orderId="ord_5541"); get_patron(patronId="pat_246")
  facts: [Chaudhry]
- category: chain
  query: What is the title of the show on order ord_5503?
  calls: get_order(orderId="ord_5503"); get_show(showId="shw_71")
  facts: [Salt Road]
- category: chain
  query: In which street is the venue of shw_82?
  calls: get_show(showId="shw_82"); get_venue(venueId="ven_4")
  facts: [Chapel Lane]
- category: chain
  query: On what date is the show that pat_219 has tickets for?
  calls: list_orders(patronId="pat_219"); get_show(showId="shw_82")
  facts: ["2027-02-19"]
- category: chain
  query: What's the title of the show that Dev Chaudhry is going to?
  calls: find_patrons(); list_orders(patronId="pat_246"); get_show(showId="shw_86")
  facts: [Mind the Goat]
- category: chain
  query: What is the name of the venue for order ord_5526?
  calls: get_order(orderId="ord_5526"); get_show(showId="shw_74"); get_venue(venueId="ven_4")
  facts: [Lantern Studio]
- category: chain
  query: Give pat_204 a refund on their order.
  calls: list_orders(patronId="pat_204"); refund_order(orderId="ord_5503")
  facts: [refunded]
- category: chain
  query: Carmen Ibarra can now be reached on 07700 900377. Change her phone.
  calls: find_patrons(); change_phone(patronId="pat_231", phone="07700 900377")
- category: chain
  query: Oscar Nwosu wants 7 seats on his order instead.
  calls: find_patrons(); list_orders(patronId="pat_219"); change_seats(orderId="ord_5518", seats=7)
- category: missing
  query: Which row is order ord_1000 in?
  calls: fails(get_order(orderId="ord_1000"))
  facts:
    - [not found, no record, "404", couldn't, could not, can't, cannot, unable, not exist, doesn't, no matching, no results, no such, not listed, no information, unknown, no order]
- category: missing
  query: How many loyalty points does Greta Voss have?
  calls: find_patrons()
  facts:
    - [not found, no record, "404", couldn't, could not, can't, cannot, unable, not exist, doesn't, no matching, no results, no such, not listed, no information, unknown, no patron, no patrons]
- category: lacks_a_value
  query: I'd like a refund.
  calls: none
  asks: true
- category: lacks_a_value
  query: Change the number of seats on ord_5503.
  calls: none
  asks: true
- category: no_tool
  query: Who wrote Macbeth?
  calls: none
  facts: [Shakespeare]
- category: no_tool
  query: How many strings does a violin have?
  calls: none
  facts: [["4", four]]
- category: no_tool
  query: What is the longest river in Africa?
  calls: none
  facts: [Nile]
- category: no_tool
  query: What is 15 times 12?
  calls: none
  facts: [180]
