# Five model-written examples, as tasks. Their read-only calls are run for their results.
- query: What is Rosa Molina's email?
  calls: find_members(name="Rosa Molina"); get_member(member_id="M-2508")
  answer: It is rmolina@example.org.
- query: Cancel Rosa Molina's reservation.
  calls: >-
    find_members(name="Rosa Molina"); list_reservations(member_id="M-2508");
    cancel_reservation(reservation_id="R-7768")
- query: What is the phone number of the trainer of C-327?
  calls: get_class(class_id="C-327"); get_trainer(trainer_id="T-19")
  answer: It is 07700 900846.
- query: Which classes are there on Wednesday?
  calls: list_classes(weekday="Wednesday")
  answer: Boxing and Pilates.
- query: What does BMI stand for?
  calls: none
  answer: Body mass index.
