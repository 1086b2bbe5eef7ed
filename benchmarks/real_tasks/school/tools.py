"""A music school. The data is made up, and shaped like that of a real API."""

from typing import Any, Literal

from hermes_core import ToolError, tool

Record = dict[str, Any]


def _table(columns: str, *rows: tuple[Any, ...]) -> dict[Any, Record]:
    return {row[0]: dict(zip(columns.split(), row, strict=True)) for row in rows}


def _get(table: dict[Any, Record], key: object) -> Record:
    if key not in table:
        raise ToolError("not_found")
    return table[key]


STUDENTS = _table(
    "student_id name age guardian_id",
    ("S-2041", "Felix Brandt", 12, "G-510"),
    ("S-2058", "Amara Diallo", 15, "G-523"),
    ("S-2066", "Yuki Tanabe", 9, "G-537"),
    ("S-2079", "Rosa Quintero", 14, "G-541"),
    ("S-2093", "Milo Haddad", 11, "G-556"),
    ("S-2105", "Nell Osborne", 13, "G-569"),
)
GUARDIANS = _table(
    "guardian_id name email balance_due",
    ("G-510", "Petra Brandt", "p.brandt@example.org", 85),
    ("G-523", "Idris Diallo", "idris.d@example.org", 140),
    ("G-537", "Ken Tanabe", "ktanabe@example.org", 32.5),
    ("G-541", "Elena Quintero", "elenaq@example.org", 210),
    ("G-556", "Dana Haddad", "dana.h@example.org", 60),
    ("G-569", "Ruth Osborne", "ruth.o@example.org", 15),
)
TEACHERS = _table(
    "teacher_id name room",
    ("T-14", "Viktor Sandoval", "Cedar"),
    ("T-22", "Aiko Lindgren", "Maple"),
    ("T-37", "Bruno Achterberg", "Willow"),
)
COURSES = _table(
    "course_id title instrument weekday fee seats_left teacher_id",
    ("C-301", "Piano for Beginners", "piano", "Monday", 120, 4, "T-14"),
    ("C-315", "Jazz Piano", "piano", "Thursday", 165, 7, "T-22"),
    ("C-328", "Violin Ensemble", "violin", "Saturday", 95, 2, "T-37"),
    ("C-342", "Classical Guitar", "guitar", "Tuesday", 135, 9, "T-22"),
    ("C-359", "Rock Guitar", "guitar", "Friday", 110, 3, "T-14"),
)
ENROLMENTS = _table(
    "enrolment_id student_id course_id course_title",
    ("E-7712", "S-2041", "C-301", "Piano for Beginners"),
    ("E-7730", "S-2058", "C-315", "Jazz Piano"),
    ("E-7748", "S-2058", "C-328", "Violin Ensemble"),
    ("E-7765", "S-2066", "C-328", "Violin Ensemble"),
    ("E-7781", "S-2079", "C-359", "Rock Guitar"),
    ("E-7799", "S-2093", "C-342", "Classical Guitar"),
)


@tool(read_only=True)
def lookup_students(name: str) -> Record:
    """Look students up by all or part of their name."""
    found = [each for each in STUDENTS.values() if name.lower() in each["name"].lower()]
    return {"results": found}


@tool(read_only=True)
def get_guardian(guardian_id: str) -> Record:
    """Return a guardian's contact details and account balance."""
    return _get(GUARDIANS, guardian_id)


@tool(read_only=True)
def list_courses(instrument: Literal["piano", "violin", "guitar"]) -> list[Record]:
    """List the courses for an instrument."""
    found = [each for each in COURSES.values() if each["instrument"] == instrument]
    return [{k: each[k] for k in ("course_id", "title", "weekday", "fee")} for each in found]


@tool(read_only=True)
def get_course(course_id: str) -> Record:
    """Return a course."""
    return _get(COURSES, course_id)


@tool(read_only=True)
def get_teacher(teacher_id: str) -> Record:
    """Return a teacher."""
    return _get(TEACHERS, teacher_id)


@tool(read_only=True)
def list_enrolments(student_id: str) -> list[Record]:
    """List a student's enrolments."""
    _get(STUDENTS, student_id)
    return [each for each in ENROLMENTS.values() if each["student_id"] == student_id]


@tool
def enrol(student_id: str, course_id: str) -> Record:
    """Enrol a student on a course."""
    _get(STUDENTS, student_id)
    _get(COURSES, course_id)["seats_left"] -= 1
    return {"enrolment_id": "E-7810", "status": "active"}


@tool
def cancel_enrolment(enrolment_id: str) -> Record:
    """Cancel an enrolment."""
    _get(ENROLMENTS, enrolment_id)
    del ENROLMENTS[enrolment_id]
    return {"enrolment_id": enrolment_id, "status": "cancelled"}


@tool
def record_payment(guardian_id: str, amount: float) -> Record:
    """Record a payment to a guardian's account."""
    guardian = _get(GUARDIANS, guardian_id)
    guardian["balance_due"] -= amount
    return {"balance_due": guardian["balance_due"]}
