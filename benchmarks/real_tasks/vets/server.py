"""An MCP server for a vets' practice. The data is made up, and shaped like that of a real API."""

from typing import Any, Literal

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

Record = dict[str, Any]
server = MCPServer("vets")
reads = server.tool(annotations=ToolAnnotations(read_only_hint=True))


def _table(columns: str, *rows: tuple[Any, ...]) -> dict[Any, Record]:
    return {row[0]: dict(zip(columns.split(), row, strict=True)) for row in rows}


def _get(table: dict[Any, Record], key: object) -> Record:
    if key not in table:
        raise ToolError("no such record")
    return table[key]


OWNERS = _table(
    "ownerId fullName mobile town",
    ("own_41", "Nadia Hussain", "07700 900163", "Ludlow"),
    ("own_47", "Peter Quill", "07700 900274", "Hereford"),
    ("own_52", "Elsa Brandt", "07700 900385", "Leominster"),
    ("own_58", "Kwame Asante", "07700 900496", "Ledbury"),
    ("own_63", "Lucy Fenwick", "07700 900507", "Kington"),
)
PETS = _table(
    "petId petName species breed weightKg ownerId",
    ("pet_810", "Biscuit", "dog", "Beagle", 13.4, "own_41"),
    ("pet_823", "Miso", "cat", "Siamese", 4.2, "own_47"),
    ("pet_836", "Rufus", "dog", "Labrador", 31.5, "own_52"),
    ("pet_849", "Clover", "rabbit", "Dutch", 2.1, "own_58"),
    ("pet_857", "Shadow", "cat", "Bengal", 5.6, "own_63"),
)
VETS = _table(
    "vetId fullName surgery extension",
    ("vet_2", "Helen Moss", "Mill Street", 204),
    ("vet_6", "Arjun Mehta", "Castle Green", 317),
)
VISITS = _table(
    "visitId petId vetId day time reason",
    ("vis_9014", "pet_810", "vet_2", "2027-01-12", "09:20", "vaccination"),
    ("vis_9027", "pet_823", "vet_6", "2027-01-14", "11:40", "dental check"),
    ("vis_9033", "pet_836", "vet_2", "2027-01-19", "15:10", "lameness"),
    ("vis_9048", "pet_849", "vet_6", "2027-01-26", "10:50", "nail trim"),
    ("vis_9052", "pet_857", "vet_2", "2027-02-02", "16:30", "microchip"),
)
PRODUCTS = [
    {"product": "Chew Sticks", "kind": "food", "price": 4.5, "inStock": 40},
    {"product": "Senior Kibble", "kind": "food", "price": 27.0, "inStock": 6},
    {"product": "Flea Drops", "kind": "medicine", "price": 18.25, "inStock": 22},
    {"product": "Worming Paste", "kind": "medicine", "price": 9.75, "inStock": 3},
]


@reads
def search_owners(text: str) -> Record:
    """Search pet owners by name."""
    found = [each for each in OWNERS.values() if text.lower() in each["fullName"].lower()]
    return {"owners": [{"ownerId": o["ownerId"], "fullName": o["fullName"]} for o in found]}


@reads
def get_owner(ownerId: str) -> Record:
    """Get an owner's contact details."""
    return _get(OWNERS, ownerId)


@reads
def list_pets(ownerId: str) -> Record:
    """List an owner's pets."""
    _get(OWNERS, ownerId)
    found = [each for each in PETS.values() if each["ownerId"] == ownerId]
    return {"pets": [{k: each[k] for k in ("petId", "petName", "species")} for each in found]}


@reads
def get_pet(petId: str) -> Record:
    """Get a pet's record."""
    return _get(PETS, petId)


@reads
def list_visits(petId: str) -> Record:
    """List a pet's coming visits."""
    _get(PETS, petId)
    return {"visits": [each for each in VISITS.values() if each["petId"] == petId]}


@reads
def get_visit(visitId: str) -> Record:
    """Get a visit."""
    return _get(VISITS, visitId)


@reads
def get_vet(vetId: str) -> Record:
    """Get a vet."""
    return _get(VETS, vetId)


@reads
def list_products(kind: Literal["food", "medicine"]) -> Record:
    """List what the shop sells."""
    return {"products": [each for each in PRODUCTS if each["kind"] == kind]}


@server.tool()
def cancel_visit(visitId: str) -> Record:
    """Cancel a visit."""
    _get(VISITS, visitId)
    return {"cancelled": VISITS.pop(visitId)["visitId"]}


@server.tool()
def record_weight(petId: str, weightKg: float) -> Record:
    """Record a pet's weight."""
    _get(PETS, petId)["weightKg"] = weightKg
    return {"saved": True}


@server.tool()
def set_mobile(ownerId: str, mobile: str) -> Record:
    """Change an owner's mobile number."""
    _get(OWNERS, ownerId)["mobile"] = mobile
    return {"saved": True}


if __name__ == "__main__":
    server.run()
