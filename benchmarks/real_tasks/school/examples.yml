# Five model-written examples, as tasks. Their read-only calls are run for their results.
- query: Who is Nell Osborne's guardian?
  calls: lookup_students(name="Nell Osborne"); get_guardian(guardian_id="G-569")
  answer: Her guardian is Ruth Osborne.
- query: Milo Haddad wants to stop his lessons.
  calls: >-
    lookup_students(name="Milo Haddad"); list_enrolments(student_id="S-2093");
    cancel_enrolment(enrolment_id="E-7799")
- query: Who teaches Classical Guitar?
  calls: list_courses(instrument="guitar"); get_course(course_id="C-342"); get_teacher(teacher_id="T-22")
  answer: Aiko Lindgren teaches it.
- query: Put Nell Osborne on C-342.
  calls: lookup_students(name="Nell Osborne"); enrol(student_id="S-2105", course_id="C-342")
- query: What does forte mean?
  calls: none
  answer: It means loud.
