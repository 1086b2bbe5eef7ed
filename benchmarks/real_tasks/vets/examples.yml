# Five model-written examples, as tasks. Their read-only calls are run for their results.
- query: Which town does Lucy Fenwick live in?
  calls: search_owners(text="Lucy Fenwick"); get_owner(ownerId="own_63")
  answer: She lives in Kington.
- query: What breed is Lucy Fenwick's cat?
  calls: search_owners(text="Lucy Fenwick"); list_pets(ownerId="own_63"); get_pet(petId="pet_857")
  answer: It is a Bengal.
- query: Cancel the next visit of pet_857.
  calls: list_visits(petId="pet_857"); cancel_visit(visitId="vis_9052")
- query: Who is the vet for vis_9052?
  calls: get_visit(visitId="vis_9052"); get_vet(vetId="vet_2")
  answer: Helen Moss.
- query: What does RSPCA stand for?
  calls: none
  answer: The Royal Society for the Prevention of Cruelty to Animals.
