# Five model-written examples, as tasks. Their read-only calls are run for their results.
- query: How many loyalty points does Ruth Abelson have?
  calls: find_patrons(query="Ruth Abelson"); get_patron(patronId="pat_258")
  answer: She has 175.
- query: When does Ruth Abelson's show start?
  calls: find_patrons(query="Ruth Abelson"); list_orders(patronId="pat_258"); get_show(showId="shw_71")
  answer: At 19:45.
- query: Refund the order of pat_258.
  calls: list_orders(patronId="pat_258"); refund_order(orderId="ord_5557")
- query: How big is the venue of shw_71?
  calls: get_show(showId="shw_71"); get_venue(venueId="ven_1")
  answer: It holds 420.
- query: What is a matinee?
  calls: none
  answer: A performance in the afternoon.
