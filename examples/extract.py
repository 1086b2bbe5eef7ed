"""Turn a sentence into a validated Pydantic object."""

from pydantic import BaseModel, Field

from jsonmode import generate_json


class Person(BaseModel):
    name: str
    age: int = Field(ge=0)


print(repr(generate_json("Make a record of this: Ines turned 34 today.", Person)))
