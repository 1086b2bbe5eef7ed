# Model-written before `tune` was run on these tools, and never shown to it.
- category: single
  query: Which room is class C-312 in?
  calls: get_class(class_id="C-312")
  facts: [Basement]
- category: single
  query: How much is plan PL-3 a month?
  calls: get_plan(plan_id="PL-3")
  facts: [58]
- category: single
  query: What does trainer T-19 specialise in?
  calls: get_trainer(trainer_id="T-19")
  facts: [powerlifting]
- category: single
  query: I need the email of member M-2455.
  calls: get_member(member_id="M-2455")
  facts: [mei.t@example.org]
- category: write
  query: Cancel reservation R-7724, please.
  calls: cancel_reservation(reservation_id="R-7724")
  facts: [[cancelled, canceled]]
- category: pick
  query: Which Monday class has the most places left?
  calls: list_classes(weekday="Monday")
  facts: [Spinning]
- category: pick
  query: What's the earliest class on Friday?
  calls: list_classes(weekday="Friday")
  facts: [Rowing]
- category: pick
  query: When does Pilates start on Wednesday?
  calls: list_classes(weekday="Wednesday")
  facts: ["12:10"]
- category: parallel
  query: Compare the monthly fees of PL-1 and PL-2.
  calls: get_plan(plan_id="PL-1"); get_plan(plan_id="PL-2")
  facts: [24, 39]
- category: parallel
  query: Give me the phone numbers of trainers T-11 and T-14.
  calls: get_trainer(trainer_id="T-11"); get_trainer(trainer_id="T-14")
  facts: [07700 900311, 07700 900527]
- category: parallel
  query: Where is C-324 held, and how many guest passes come with PL-3?
  calls: get_class(class_id="C-324"); get_plan(plan_id="PL-3")
  facts: [Boathouse, 8]
- category: chain
  query: What's Jonas Weber's email address?
  calls: find_members(); get_member(member_id="M-2187")
  facts: [jweber@example.org]
- category: chain
  query: When did Aisha Bello join?
  calls: find_members(); get_member(member_id="M-2260")
  facts: ["2023-09-04"]
- category: chain
  query: On what date is Colin Drake's reservation?
  calls: find_members(); list_reservations(member_id="M-2319")
  facts: ["2027-01-20"]
- category: chain
  query: Who teaches class C-305?
  calls: get_class(class_id="C-305"); get_trainer(trainer_id="T-14")
  facts: [Adeyemi]
- category: chain
  query: How much does member M-2041 pay each month?
  calls: get_member(member_id="M-2041"); get_plan(plan_id="PL-2")
  facts: [39]
- category: chain
  query: Which room is the Friday Kettlebells class in?
  calls: list_classes(weekday="Friday"); get_class(class_id="C-327")
  facts: [Yard]
- category: chain
  query: How many guest passes does Mei Tanaka get?
  calls: find_members(); get_member(member_id="M-2455"); get_plan(plan_id="PL-2")
  facts: [3]
- category: chain
  query: Which class has Priya Raman reserved? I'd like its title.
  calls: find_members(); list_reservations(member_id="M-2041"); get_class(class_id="C-301")
  facts: [Yoga]
- category: chain
  query: Colin Drake can't come. Cancel his reservation.
  calls: find_members(); list_reservations(member_id="M-2319"); cancel_reservation(reservation_id="R-7752")
  facts: [[cancelled, canceled]]
- category: chain
  query: Priya Raman's email is now priya@example.net. Please update it.
  calls: find_members(); change_email(member_id="M-2041", email="priya@example.net")
- category: chain
  query: Put Mei Tanaka in class C-312 on 3 February 2027.
  calls: find_members(); reserve_class(member_id="M-2455", class_id="C-312", date="2027-02-03")
- category: missing
  query: Which room is class C-999 in?
  calls: fails(get_class(class_id="C-999"))
  facts:
    - [not found, no record, "404", couldn't, could not, can't, cannot, unable, not exist, doesn't, no matching, no results, no such, not listed, no information, no class]
- category: missing
  query: What is the email of Boris Lang?
  calls: find_members()
  facts:
    - [not found, no record, "404", couldn't, could not, can't, cannot, unable, not exist, doesn't, no matching, no results, no such, not listed, no information, no member, no members]
- category: lacks_a_value
  query: Cancel my reservation.
  calls: none
  asks: true
- category: lacks_a_value
  query: Change the email of member M-2319.
  calls: none
  asks: true
- category: no_tool
  query: How many minutes are there in three hours?
  calls: none
  facts: [180]
- category: no_tool
  query: In which country did yoga begin?
  calls: none
  facts: [India]
- category: no_tool
  query: Who painted the Mona Lisa?
  calls: none
  facts: [[Leonardo, Vinci]]
- category: no_tool
  query: Which organ pumps blood around the body?
  calls: none
  facts: [heart]
