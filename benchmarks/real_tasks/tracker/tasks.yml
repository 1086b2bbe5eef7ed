# Model-written. These tasks shaped the loop and its wording, so they flatter it.
- category: single
  query: What state is TK-368 in?
  calls: get_ticket(key="TK-368")
  facts: [blocked]
- category: single
  query: What have people said on TK-311?
  calls: list_comments(key="TK-311")
  facts: [gift cards]
- category: single
  query: Email address of user 4167?
  calls: get_user(user_id=4167)
  facts: [jweber@example.com]
- category: single
  query: Is there a ticket about the backup?
  calls: search_tickets()
  facts: [[TK-352, Nightly backup]]
- category: write
  query: Close TK-326 as a duplicate.
  calls: close_ticket(key="TK-326", reason="duplicate")
  facts: [closed]
- category: pick
  query: Of the login tickets, which one is high priority?
  calls: search_tickets()
  facts: [[TK-368, weak networks]]
- category: pick
  query: Which of the tickets assigned to user 4102 is in review?
  calls: list_assigned(user_id=4102)
  facts: [[TK-340, Invoice totals]]
- category: pick
  query: Which login ticket is still open?
  calls: search_tickets()
  facts: [[TK-326, tablets]]
- category: parallel
  query: When are TK-311 and TK-352 due?
  calls: get_ticket(key="TK-311"); get_ticket(key="TK-352")
  facts: ["2027-01-19", "2027-03-09"]
- category: parallel
  query: Which channels do teams 71 and 78 use?
  calls: get_team(team_id=71); get_team(team_id=78)
  facts: [pay-oncall, infra-help]
- category: parallel
  query: Tell me the priority of TK-340 and the name of user 4290.
  calls: get_ticket(key="TK-340"); get_user(user_id=4290)
  facts: [medium, Adeyemi]
- category: chain
  query: Who is working on TK-352?
  calls: get_ticket(key="TK-352"); get_user(user_id=4290)
  facts: [Adeyemi]
- category: chain
  query: What's Priya Raman's email?
  calls: find_users(); get_user(user_id=4102)
  facts: [priya@example.com]
- category: chain
  query: What is Jonas Weber working on?
  calls: find_users(); list_assigned(user_id=4167)
  facts: [[TK-326, tablets]]
- category: chain
  query: When is the refund bug due?
  calls: search_tickets(); get_ticket(key="TK-311")
  facts: ["2027-01-19"]
- category: chain
  query: Are there any comments on the slow backup ticket?
  calls: search_tickets(); list_comments(key="TK-352")
  facts: [node seven]
- category: chain
  query: What's the name of the person who leads team 71?
  calls: get_team(team_id=71); get_user(user_id=4233)
  facts: [Moreno]
- category: chain
  query: Which team is Sam Adeyemi in? I need its name.
  calls: find_users(); get_user(user_id=4290); get_team(team_id=78)
  facts: [Platform]
- category: chain
  query: Get me the email of whoever has the invoice rounding ticket.
  calls: search_tickets(); get_ticket(key="TK-340"); get_user(user_id=4102)
  facts: [priya@example.com]
- category: chain
  query: Give TK-352 to Jonas Weber.
  calls: find_users(); assign_ticket(key="TK-352", user_id=4167)
- category: chain
  query: The refund problem is fixed, so close its ticket.
  calls: search_tickets(); close_ticket(key="TK-311", reason="fixed")
  facts: [closed]
- category: chain
  query: Move the deadline of the login ticket about tablets to 1 March 2027.
  calls: search_tickets(); set_due_date(key="TK-326", due="2027-03-01")
- category: missing
  query: Show me TK-999.
  calls: fails(get_ticket(key="TK-999"))
  facts:
    - [not found, no record, "404", couldn't, could not, can't, cannot, unable, not exist, doesn't, no matching, no results, no such, not listed, no information, no ticket]
- category: missing
  query: What is Boris Kovac working on?
  calls: find_users()
  facts:
    - [not found, no record, "404", couldn't, could not, can't, cannot, unable, not exist, doesn't, no matching, no results, no such, not listed, no information, no user, no users]
- category: lacks_a_value
  query: Change the due date of TK-340.
  calls: none
  asks: true
- category: lacks_a_value
  query: Reassign TK-311 please.
  calls: none
  asks: true
- category: no_tool
  query: What does HTML stand for?
  calls: none
  facts: [Markup]
- category: no_tool
  query: Who created the Python language?
  calls: none
  facts: [Rossum]
- category: no_tool
  query: How many days does a leap year have?
  calls: none
  facts: [366]
- category: no_tool
  query: What is the opposite of ascending?
  calls: none
  facts: [descending]
