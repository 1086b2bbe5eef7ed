# Model-written before the loop was developed on the other two sets. Run these only to publish.
- category: single
  query: How old is Rosa Quintero?
  calls: lookup_students()
  facts: [14]
- category: single
  query: How many seats are left on C-315?
  calls: get_course(course_id="C-315")
  facts: [[7, seven]]
- category: single
  query: What does guardian G-523 owe?
  calls: get_guardian(guardian_id="G-523")
  facts: [140]
- category: single
  query: Which room does teacher T-37 use?
  calls: get_teacher(teacher_id="T-37")
  facts: [Willow]
- category: write
  query: G-541 has just paid 50. Put that on the account and tell me what is left.
  calls: record_payment(guardian_id="G-541", amount=50)
  facts: [160]
- category: pick
  query: Which guitar course is the cheaper one?
  calls: list_courses(instrument="guitar")
  facts: [[Rock Guitar, C-359]]
- category: pick
  query: Is there a piano course on a Thursday? What's it called?
  calls: list_courses(instrument="piano")
  facts: [Jazz Piano]
- category: pick
  query: What is the enrolment id for student S-2058's violin course?
  calls: list_enrolments(student_id="S-2058")
  facts: [E-7748]
- category: parallel
  query: What are the fees for C-301 and C-328?
  calls: get_course(course_id="C-301"); get_course(course_id="C-328")
  facts: [120, 95]
- category: parallel
  query: I need the email addresses of G-510 and G-537.
  calls: get_guardian(guardian_id="G-510"); get_guardian(guardian_id="G-537")
  facts: [p.brandt@example.org, ktanabe@example.org]
- category: parallel
  query: How old is Yuki Tanabe, and what is the name of teacher T-22?
  calls: lookup_students(); get_teacher(teacher_id="T-22")
  facts: [[9, nine], Lindgren]
- category: chain
  query: What's the email of Felix Brandt's guardian?
  calls: lookup_students(); get_guardian(guardian_id="G-510")
  facts: [p.brandt@example.org]
- category: chain
  query: How much does Rosa Quintero's family owe us?
  calls: lookup_students(); get_guardian(guardian_id="G-541")
  facts: [210]
- category: chain
  query: Which course is Yuki Tanabe taking?
  calls: lookup_students(); list_enrolments(student_id="S-2066")
  facts: [Violin Ensemble]
- category: chain
  query: What is the name of the teacher of C-359?
  calls: get_course(course_id="C-359"); get_teacher(teacher_id="T-14")
  facts: [Sandoval]
- category: chain
  query: How many seats does the violin course still have?
  calls: list_courses(instrument="violin"); get_course(course_id="C-328")
  facts: [[2, two]]
- category: chain
  query: On which weekday does Felix Brandt have his class?
  calls: lookup_students(); list_enrolments(student_id="S-2041"); get_course(course_id="C-301")
  other_calls: lookup_students(); list_enrolments(student_id="S-2041"); list_courses(instrument="piano")
  facts: [[Monday, Mondays]]
- category: chain
  query: In which room does the teacher of Jazz Piano work?
  calls: list_courses(instrument="piano"); get_course(course_id="C-315"); get_teacher(teacher_id="T-22")
  facts: [Maple]
- category: chain
  query: Sign Yuki Tanabe up for C-301.
  calls: lookup_students(); enrol(student_id="S-2066", course_id="C-301")
- category: chain
  query: Rosa Quintero is leaving her course. Please cancel it.
  calls: lookup_students(); list_enrolments(student_id="S-2079"); cancel_enrolment(enrolment_id="E-7781")
  facts: [[cancelled, canceled]]
- category: chain
  query: Take Amara Diallo off the violin course.
  calls: lookup_students(); list_enrolments(student_id="S-2058"); cancel_enrolment(enrolment_id="E-7748")
- category: chain
  query: Felix Brandt's guardian paid 25 today. Record it.
  calls: lookup_students(); record_payment(guardian_id="G-510", amount=25)
- category: missing
  query: What is the fee for course C-999?
  calls: fails(get_course(course_id="C-999"))
  facts:
    - [not found, no record, "404", couldn't, could not, can't, cannot, unable, not exist, doesn't, no matching, no results, no such, not listed, no information, no course, not_found]
- category: missing
  query: Which courses is Oskar Nyberg on?
  calls: lookup_students()
  facts:
    - [not found, no record, "404", couldn't, could not, can't, cannot, unable, not exist, doesn't, no matching, no results, no such, not listed, no information, no student, no students]
- category: lacks_a_value
  query: Record a payment from G-523.
  calls: none
  asks: true
- category: lacks_a_value
  query: Please cancel my daughter's enrolment.
  calls: none
  asks: true
- category: no_tool
  query: How many strings does a violin have?
  calls: none
  facts: [[4, four]]
- category: no_tool
  query: Who composed The Magic Flute?
  calls: none
  facts: [Mozart]
- category: no_tool
  query: What is the capital of Austria?
  calls: none
  facts: [Vienna]
- category: no_tool
  query: How many minutes are there in an hour and a half?
  calls: none
  facts: [90]
