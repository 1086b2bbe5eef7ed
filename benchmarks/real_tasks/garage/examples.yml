# Five model-written examples, as tasks. Their read-only calls are run for their results.
- query: What is Beth Carmody's email address?
  calls: search_customers(name="Beth Carmody"); get_customer(customer_id="CU-142")
  answer: It is bcarmody@example.net.
- query: Which model does Beth Carmody drive?
  calls: search_customers(name="Beth Carmody"); list_cars(customer_id="CU-142"); get_car(car_id="CAR-73")
  answer: A Jazz.
- query: Close the job on CAR-73.
  calls: list_jobs(car_id="CAR-73"); close_job(job_id="J-4446")
- query: Who is doing job J-4446?
  calls: get_job(job_id="J-4446"); get_mechanic(mechanic_id="ME-3")
  answer: Tom Whitlock.
- query: What does ABS stand for?
  calls: none
  answer: Anti-lock braking system.
