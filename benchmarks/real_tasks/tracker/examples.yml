# Five model-written examples, as tasks. Their read-only calls are run for their results.
- query: Who has TK-377?
  calls: get_ticket(key="TK-377"); get_user(user_id=4233)
  answer: Lucia Moreno has it.
- query: Assign TK-377 to Edda Holm.
  calls: find_users(name="Edda Holm"); assign_ticket(key="TK-377", user_id=4318)
- query: Which channel does Edda Holm's team use?
  calls: find_users(name="Edda Holm"); get_user(user_id=4318); get_team(team_id=74)
  answer: Her team uses apps-room.
- query: Close the export ticket, we won't fix it.
  calls: search_tickets(text="export"); close_ticket(key="TK-377", reason="wont_fix")
- query: What is a sprint?
  calls: none
  answer: A short, fixed period in which a team does a planned set of work.
