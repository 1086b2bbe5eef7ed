from pydantic import BaseModel


class Enquiry(BaseModel):
    customer_name: str | None
    phone: str | None
    city: str | None
    budget: int | None
