# Five model-written examples, as tasks. Their read-only calls are run for their results.
- query: What is Ines Ferreira's phone number?
  calls: search_customers(query="Ines Ferreira"); get_customer(customer_id="cus_77a0")
  answer: Her number is 01904 496 112.
- query: Cancel Caleb Marsh's booking.
  calls: >-
    search_customers(query="Caleb Marsh"); list_bookings(customer_id="cus_e613");
    cancel_booking(booking_id="bk_5583")
- query: At which address is the van for booking bk_5583?
  calls: get_booking(booking_id="bk_5583"); get_van(van_id="van_145"); get_depot(depot_id="dep_8")
  answer: It is at 88 Feeder Street, Bristol.
- query: Which vans are there in Cardiff?
  calls: search_vans(city="Cardiff")
  answer: There is one, a Renault Kangoo at 38 a day.
- query: What does MOT stand for?
  calls: none
  answer: It stands for Ministry of Transport.
