# SQL over a small database, on the public SQLite MCP server. Model-written. See ../README.md.
- category: direct
  query: How many rows are there in the orders table?
  facts: [[12, twelve]]
  solution: read_query(query="SELECT COUNT(*) FROM orders")
- category: direct
  query: What tables does this database have?
  facts: [clients, beans, staff, orders, [equipment_log, equipment log]]
  solution: list_tables()
- category: direct
  query: Which columns does the staff table have?
  facts: [[full_name, full name], role, [hourly_rate, hourly rate]]
  solution: describe_table(table_name="staff")
- category: direct
  query: In the beans table, what's the origin of the one named Nyeri, and its stock_kg?
  facts: [Kenya, [9, nine]]
  solution: read_query(query="SELECT origin, stock_kg FROM beans WHERE name = 'Nyeri'")
- category: direct
  query: "Run this for me: SELECT SUM(kg) FROM orders WHERE status = 'open'"
  facts: [119]
  solution: read_query(query="SELECT SUM(kg) FROM orders WHERE status = 'open'")
- category: direct
  query: Where are we with order 1046? What's its status?
  facts: [shipped]
  solution: read_query(query="SELECT status FROM orders WHERE id = 1046")
- category: direct
  query: List our clients in Leeds.
  facts: [Blue Heron, Kiln Bakery, [Fern & Fig, Fern and Fig]]
  solution: read_query(query="SELECT name FROM clients WHERE city = 'Leeds'")
- category: discover
  query: What's our most expensive coffee?
  facts: [Nyeri]
  solution: list_tables(); describe_table(table_name="beans"); read_query(query="SELECT name FROM beans ORDER BY price_per_kg DESC LIMIT 1")
- category: discover
  query: Which employee has been with us the longest?
  facts: [Priya Raman]
  solution: list_tables(); describe_table(table_name="staff"); read_query(query="SELECT full_name FROM staff ORDER BY hired_on LIMIT 1")
- category: discover
  query: I need to ring the customer Harbour Books. Who do I ask for, and what's the number?
  facts: [Celia, 01947 496 020]
  solution: list_tables(); read_query(query="SELECT * FROM clients WHERE name = 'Harbour Books'")
- category: discover
  query: Who did the last service on the roaster?
  facts: [Northern Thermal]
  solution: list_tables(); describe_table(table_name="equipment_log"); read_query(query="SELECT engineer FROM equipment_log WHERE machine = 'roaster' ORDER BY serviced_on DESC LIMIT 1")
- category: discover
  query: anything sold out right now?
  facts: [Mandheling]
  solution: list_tables(); describe_table(table_name="beans"); read_query(query="SELECT name FROM beans WHERE stock_kg = 0")
- category: discover
  query: How much have we spent on machine maintenance altogether?
  facts: [1330]
  solution: list_tables(); describe_table(table_name="equipment_log"); read_query(query="SELECT SUM(cost) FROM equipment_log")
- category: chain
  query: Who placed order 1044?
  facts: [Old Mill]
  solution: read_query(query="SELECT * FROM orders WHERE id = 1044"); read_query(query="SELECT name FROM clients WHERE id = 7")
- category: chain
  query: How many kilos has The Daily Grind ordered in total?
  facts: [83]
  solution: list_tables(); describe_table(table_name="orders"); read_query(query="SELECT SUM(kg) FROM orders JOIN clients ON clients.id = client_id WHERE name = 'The Daily Grind'")
- category: chain
  query: Which country do the beans in order 1051 come from?
  facts: [Guatemala]
  solution: read_query(query="SELECT * FROM orders WHERE id = 1051"); read_query(query="SELECT origin FROM beans WHERE id = 5")
- category: chain
  query: What is order 1049 worth at list price, before any discount?
  facts: [342]
  solution: describe_table(table_name="orders"); describe_table(table_name="beans"); read_query(query="SELECT kg * price_per_kg FROM orders JOIN beans ON beans.id = bean_id WHERE orders.id = 1049")
- category: chain
  query: Is there a client who has never ordered anything? Which?
  facts: [[Fern & Fig, Fern and Fig]]
  solution: describe_table(table_name="orders"); read_query(query="SELECT name FROM clients WHERE id NOT IN (SELECT client_id FROM orders)")
- category: write
  query: Set the status of order 1048 to shipped.
  after:
    - {name: read_query, arguments: {query: SELECT status FROM orders WHERE id = 1048}, facts: [shipped]}
  solution: write_query(query="UPDATE orders SET status = 'shipped' WHERE id = 1048")
- category: write
  query: Huila is going up to 23.95 a kilo, please update the price.
  after:
    - {name: read_query, arguments: {query: "SELECT price_per_kg FROM beans WHERE name = 'Huila'"}, facts: [23.95]}
  solution: list_tables(); describe_table(table_name="beans"); write_query(query="UPDATE beans SET price_per_kg = 23.95 WHERE name = 'Huila'")
- category: write
  query: "Add a new client: Copper Kettle in Ripon, contact Nina Petrova, phone 01765 496 204."
  after:
    - name: read_query
      arguments: {query: "SELECT * FROM clients WHERE name = 'Copper Kettle' AND city = 'Ripon'"}
      facts: [Nina Petrova, [01765 496 204, "01765496204"]]
  solution: describe_table(table_name="clients"); write_query(query="INSERT INTO clients (name, city, contact, phone) VALUES ('Copper Kettle', 'Ripon', 'Nina Petrova', '01765 496 204')")
- category: write
  query: 50 kg of Sidamo just came in. Add that to the stock.
  after:
    - {name: read_query, arguments: {query: "SELECT stock_kg FROM beans WHERE name = 'Sidamo'"}, facts: [85]}
  solution: list_tables(); describe_table(table_name="beans"); write_query(query="UPDATE beans SET stock_kg = stock_kg + 50 WHERE name = 'Sidamo'")
- category: write
  query: Kiln Bakery rang to call off the order they still have open. Mark it as cancelled.
  after:
    - name: read_query
      arguments: {query: SELECT status FROM orders WHERE id = 1051}
      facts: [cancelled]
  solution: read_query(query="SELECT orders.* FROM orders JOIN clients ON clients.id = client_id WHERE name = 'Kiln Bakery'"); write_query(query="UPDATE orders SET status = 'cancelled' WHERE id = 1051")
- category: missing
  query: What's the status of order 2077?
  calls: read_query
  facts:
    - &absent [not found, no record, no records, no order, no orders, no client, no clients, no such, no match, no matching, no results, no result, no rows, no data, no information, no entry, not exist, not appear, not listed, not have, not in, doesn't, don't, isn't, couldn't, could not, can't, cannot, didn't, did not, unable]
  solution: read_query(query="SELECT status FROM orders WHERE id = 2077")
- category: missing
  query: What discount does the client Lantern Deli get?
  calls: read_query
  facts: [*absent]
  solution: read_query(query="SELECT * FROM clients WHERE name LIKE '%Lantern%'")
- category: ask
  query: Change the price of Antigua.
  asks: true
- category: ask
  query: Put Sam's hourly rate up to 15.
  asks: true
  solution: list_tables(); describe_table(table_name="staff"); read_query(query="SELECT * FROM staff WHERE full_name LIKE 'Sam%'")
- category: no_tool
  query: Which SQL keyword removes duplicate rows from a result?
  calls: none
  facts: [DISTINCT]
- category: no_tool
  query: How many 250 g bags can I fill from 12 kg?
  calls: none
  facts: [48]
- category: no_tool
  query: Which country did espresso come from?
  calls: none
  facts: [Italy]
