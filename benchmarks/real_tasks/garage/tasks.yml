# Model-written before any model was run on these tools, and never shown to `tune`.
- category: single
  query: What make is CAR-62?
  calls: get_car(car_id="CAR-62")
  facts: [Volvo]
- category: single
  query: How much did we quote for job J-4402?
  calls: get_job(job_id="J-4402")
  facts: [640]
- category: single
  query: Which bay is ME-8 in?
  calls: get_mechanic(mechanic_id="ME-8")
  facts: [Riverside]
- category: single
  query: Give me the email address of CU-137.
  calls: get_customer(customer_id="CU-137")
  facts: [samirh@example.net]
- category: write
  query: J-4439 is finished, so close it.
  calls: close_job(job_id="J-4439")
  facts: [closed]
- category: pick
  query: What's the dearest of our brakes parts?
  calls: list_parts(category="brakes")
  facts: [Front Discs]
- category: pick
  query: Which electrical part is running lowest?
  calls: list_parts(category="electrical")
  facts: [Alternator]
- category: pick
  query: How many Rear Pads are left in the brakes section?
  calls: list_parts(category="brakes")
  facts: [5]
- category: parallel
  query: What is the mileage on CAR-51 and on CAR-67?
  calls: get_car(car_id="CAR-51"); get_car(car_id="CAR-67")
  facts: [84200, 46300]
- category: parallel
  query: Tell me the hourly rates of ME-3 and ME-8.
  calls: get_mechanic(mechanic_id="ME-3"); get_mechanic(mechanic_id="ME-8")
  facts: [62, 74]
- category: parallel
  query: What work is J-4425 for, and what is the postcode of CU-115?
  calls: get_job(job_id="J-4425"); get_customer(customer_id="CU-115")
  facts: [timing belt, BS7 9LN]
- category: chain
  query: What is Ingrid Solberg's postcode?
  calls: search_customers(); get_customer(customer_id="CU-123")
  facts: [BA1 5RW]
- category: chain
  query: Which make of car does Samir Haddad drive?
  calls: search_customers(); list_cars(customer_id="CU-137")
  facts: [Renault]
- category: chain
  query: Whose car is CAR-56?
  calls: get_car(car_id="CAR-56"); get_customer(customer_id="CU-115")
  facts: [Ferraz]
- category: chain
  query: What's the name of the mechanic on job J-4417?
  calls: get_job(job_id="J-4417"); get_mechanic(mechanic_id="ME-8")
  facts: [Mori]
- category: chain
  query: Which model is the car in job J-4402?
  calls: get_job(job_id="J-4402"); get_car(car_id="CAR-51")
  facts: [Octavia]
- category: chain
  query: In which bay is the mechanic who is working on CAR-67?
  calls: list_jobs(car_id="CAR-67"); get_mechanic(mechanic_id="ME-3")
  facts: [North]
- category: chain
  query: How many miles has Diego Ferraz's car done?
  calls: search_customers(); list_cars(customer_id="CU-115"); get_car(car_id="CAR-56")
  facts: [31750]
- category: chain
  query: When is the job on Hannah Okoro's car due?
  calls: search_customers(); list_cars(customer_id="CU-108"); list_jobs(car_id="CAR-51")
  facts: ["2027-01-08"]
- category: chain
  query: Close the open job on CAR-62.
  calls: list_jobs(car_id="CAR-62"); close_job(job_id="J-4425")
  facts: [closed]
- category: chain
  query: Samir Haddad has moved to BS5 6HY. Please update his postcode.
  calls: search_customers(); update_postcode(customer_id="CU-137", postcode="BS5 6HY")
- category: chain
  query: Ingrid Solberg's car now shows 113480 miles. Put that in.
  calls: search_customers(); list_cars(customer_id="CU-123"); update_mileage(car_id="CAR-62", miles=113480)
- category: missing
  query: When is job J-9000 due?
  calls: fails(get_job(job_id="J-9000"))
  facts:
    - [not found, no record, "404", couldn't, could not, can't, cannot, unable, not exist, doesn't, no matching, no results, no such, not listed, no information, unknown, no job]
- category: missing
  query: What is Paul Renner's email address?
  calls: search_customers()
  facts:
    - [not found, no record, "404", couldn't, could not, can't, cannot, unable, not exist, doesn't, no matching, no results, no such, not listed, no information, unknown, no customer, no customers, no matches]
- category: lacks_a_value
  query: Close my job.
  calls: none
  asks: true
- category: lacks_a_value
  query: Update the mileage of CAR-56.
  calls: none
  asks: true
- category: no_tool
  query: Which country does Ferrari come from?
  calls: none
  facts: [[Italy, Italian]]
- category: no_tool
  query: How many minutes are there in three hours?
  calls: none
  facts: [180]
- category: no_tool
  query: Who painted the Mona Lisa?
  calls: none
  facts: [Vinci]
- category: no_tool
  query: What is the chemical symbol for iron?
  calls: none
  facts: [Fe]
