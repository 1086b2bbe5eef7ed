# Model-written before `tune` was run on these tools, and never shown to it.
- category: single
  query: What breed is pet_836?
  calls: get_pet(petId="pet_836")
  facts: [Labrador]
- category: single
  query: What is visit vis_9027 for?
  calls: get_visit(visitId="vis_9027")
  facts: [dental]
- category: single
  query: Which surgery does vet_6 work at?
  calls: get_vet(vetId="vet_6")
  facts: [Castle Green]
- category: single
  query: Which town does own_58 live in?
  calls: get_owner(ownerId="own_58")
  facts: [Ledbury]
- category: write
  query: Please cancel visit vis_9033.
  calls: cancel_visit(visitId="vis_9033")
  facts: [[cancelled, canceled]]
- category: pick
  query: What's the cheapest medicine that we sell?
  calls: list_products(kind="medicine")
  facts: [Worming Paste]
- category: pick
  query: Which food are we shortest of?
  calls: list_products(kind="food")
  facts: [Senior Kibble]
- category: pick
  query: How much does the Flea Drops medicine cost?
  calls: list_products(kind="medicine")
  facts: [18.25]
- category: parallel
  query: How heavy are pet_810 and pet_823?
  calls: get_pet(petId="pet_810"); get_pet(petId="pet_823")
  facts: [13.4, 4.2]
- category: parallel
  query: I need the extensions of vet_2 and vet_6.
  calls: get_vet(vetId="vet_2"); get_vet(vetId="vet_6")
  facts: [204, 317]
- category: parallel
  query: What time is vis_9048, and what is the mobile of own_47?
  calls: get_visit(visitId="vis_9048"); get_owner(ownerId="own_47")
  facts: ["10:50", 07700 900274]
- category: chain
  query: What is Nadia Hussain's mobile number?
  calls: search_owners(); get_owner(ownerId="own_41")
  facts: [07700 900163]
- category: chain
  query: What is Elsa Brandt's dog called?
  calls: search_owners(); list_pets(ownerId="own_52")
  facts: [Rufus]
- category: chain
  query: Who owns pet_849?
  calls: get_pet(petId="pet_849"); get_owner(ownerId="own_58")
  facts: [Asante]
- category: chain
  query: Which vet is doing visit vis_9014? I need the name.
  calls: get_visit(visitId="vis_9014"); get_vet(vetId="vet_2")
  facts: [Moss]
- category: chain
  query: What breed is the animal coming in for vis_9027?
  calls: get_visit(visitId="vis_9027"); get_pet(petId="pet_823")
  facts: [Siamese]
- category: chain
  query: At which surgery is the vet for pet_836's next visit?
  calls: list_visits(petId="pet_836"); get_vet(vetId="vet_2")
  facts: [Mill Street]
- category: chain
  query: How much does Peter Quill's cat weigh?
  calls: search_owners(); list_pets(ownerId="own_47"); get_pet(petId="pet_823")
  facts: [4.2]
- category: chain
  query: On which day is Kwame Asante's rabbit due in?
  calls: search_owners(); list_pets(ownerId="own_58"); list_visits(petId="pet_849")
  facts: ["2027-01-26"]
- category: chain
  query: Cancel the coming visit of pet_810.
  calls: list_visits(petId="pet_810"); cancel_visit(visitId="vis_9014")
  facts: [[cancelled, canceled]]
- category: chain
  query: Elsa Brandt's new mobile is 07700 900991. Save it, please.
  calls: search_owners(); set_mobile(ownerId="own_52", mobile="07700 900991")
- category: chain
  query: Nadia Hussain's dog now weighs 14.1 kg. Record that.
  calls: search_owners(); list_pets(ownerId="own_41"); record_weight(petId="pet_810", weightKg=14.1)
- category: missing
  query: What breed is pet_999?
  calls: fails(get_pet(petId="pet_999"))
  facts:
    - [not found, no record, "404", couldn't, could not, can't, cannot, unable, not exist, doesn't, no matching, no results, no such, not listed, no information, no pet]
- category: missing
  query: What is Victor Dahl's mobile number?
  calls: search_owners()
  facts:
    - [not found, no record, "404", couldn't, could not, can't, cannot, unable, not exist, doesn't, no matching, no results, no such, not listed, no information, no owner, no owners]
- category: lacks_a_value
  query: Cancel my visit.
  calls: none
  asks: true
- category: lacks_a_value
  query: Record the new weight of pet_823.
  calls: none
  asks: true
- category: no_tool
  query: What is a baby cat called?
  calls: none
  facts: [kitten]
- category: no_tool
  query: How many grams are there in two kilograms?
  calls: none
  facts: [2000]
- category: no_tool
  query: Who wrote Black Beauty?
  calls: none
  facts: [Sewell]
- category: no_tool
  query: What is the capital of Portugal?
  calls: none
  facts: [Lisbon]
