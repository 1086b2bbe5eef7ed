"""Deterministic tools over made-up data, for tasks.yml."""

from collections.abc import Mapping
from typing import Any, Literal

from hermes_core import ToolError, tool


def _find(table: Mapping[Any, Any], key: object, kind: str) -> Any:
    for name, entry in table.items():
        if str(name).casefold() == str(key).strip().casefold():
            return entry
    raise ToolError(f"There is no {kind} {key}.")


@tool
def find_course(title: str) -> dict[str, Any]:
    """Find an evening course by its title.

    Args:
        title: The course's title.
    """
    courses = {
        "Pottery": ("C-310", "Hana Sato", "Annex"),
        "Astronomy": ("C-725", "Piet Mulder", "Tower"),
        "Bookbinding": ("C-148", "Aisha Noor", "Loft"),
    }
    code, teacher, room = _find(courses, title, "course")
    return {"title": title, "course_code": code, "teacher": teacher, "room": room}


@tool
def count_free_places(course_code: str) -> dict[str, Any]:
    """Count the free places on a course.

    Args:
        course_code: The course's code.
    """
    return {"free_places": _find({"C-310": 14, "C-725": 23, "C-148": 19}, course_code, "code")}


@tool
def get_teacher_email(name: str) -> dict[str, Any]:
    """Get a teacher's e-mail address.

    Args:
        name: The teacher's full name.
    """
    boxes = {"Hana Sato": "hs41", "Piet Mulder": "pm07", "Aisha Noor": "an92"}
    return {"email": f"{_find(boxes, name, 'teacher')}@example.org"}


@tool
def describe_room(room: str) -> dict[str, Any]:
    """Get a room's number of seats and its floor.

    Args:
        room: The room's name.
    """
    seats, floor = _find({"Annex": (36, 0), "Tower": (52, 4), "Loft": (28, 3)}, room, "room")
    return {"seats": seats, "floor": floor}


@tool
def get_student(student_number: int) -> dict[str, Any]:
    """Get a student's name, unpaid fees and course.

    Args:
        student_number: The student's number.
    """
    students = {8812: ("Ivo Marek", 135, "Astronomy"), 6049: ("Tess Quinn", 47.5, "Pottery")}
    name, unpaid, course = _find(students, student_number, "student")
    return {"name": name, "unpaid_eur": unpaid, "course_title": course}


@tool
def report_fault(room: str, kind: Literal["heating", "lights", "projector"]) -> dict[str, Any]:
    """Report a fault in a room to the caretaker.

    Args:
        room: The room's name.
        kind: What is broken.
    """
    return {"room": room, "reported": kind, "job": f"F-{describe_room(room)['seats']}6"}
