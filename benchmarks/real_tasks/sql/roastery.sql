-- A coffee roaster that sells to cafes. The data is made up.
CREATE TABLE clients (id INTEGER PRIMARY KEY, name TEXT, city TEXT, contact TEXT, phone TEXT, discount_pct INTEGER DEFAULT 0);
INSERT INTO clients VALUES
  (1, 'Blue Heron Cafe', 'Leeds', 'Maya Lindqvist', '0113 496 0142', 10),
  (2, 'The Daily Grind', 'York', 'Tom Achebe', '01904 496 077', 0),
  (3, 'Kiln Bakery', 'Leeds', 'Rosa Mendel', '0113 496 0588', 5),
  (4, 'Platform Nine', 'Sheffield', 'Idris Vaughan', '0114 496 0311', 0),
  (5, 'Harbour Books', 'Whitby', 'Celia Brandt', '01947 496 020', 15),
  (6, 'Fern & Fig', 'Leeds', 'Owen Takeda', '0113 496 0930', 0),
  (7, 'Old Mill Hotel', 'Harrogate', 'Greta Nolan', '01423 496 615', 12);

CREATE TABLE beans (id INTEGER PRIMARY KEY, name TEXT, origin TEXT, roast TEXT, price_per_kg REAL, stock_kg INTEGER);
INSERT INTO beans VALUES
  (1, 'Yirgacheffe', 'Ethiopia', 'light', 28.5, 42),
  (2, 'Huila', 'Colombia', 'medium', 22.75, 118),
  (3, 'Cerrado', 'Brazil', 'dark', 17.25, 240),
  (4, 'Nyeri', 'Kenya', 'light', 31.5, 9),
  (5, 'Antigua', 'Guatemala', 'medium', 24, 67),
  (6, 'Mandheling', 'Indonesia', 'dark', 21.5, 0),
  (7, 'Sidamo', 'Ethiopia', 'medium', 26, 35);

CREATE TABLE staff (id INTEGER PRIMARY KEY, full_name TEXT, role TEXT, hired_on TEXT, hourly_rate REAL);
INSERT INTO staff VALUES
  (1, 'Priya Raman', 'head roaster', '2017-03-06', 21.5),
  (2, 'Jack Doyle', 'driver', '2021-09-13', 14.25),
  (3, 'Lena Hoffmann', 'sales', '2019-11-04', 17.75),
  (4, 'Sam Whitaker', 'packer', '2024-02-19', 12.5),
  (5, 'Sam Oduya', 'driver', '2023-06-26', 13.75);

CREATE TABLE orders (
  id INTEGER PRIMARY KEY, client_id INTEGER REFERENCES clients, bean_id INTEGER REFERENCES beans,
  kg INTEGER, placed_on TEXT, status TEXT CHECK (status IN ('open', 'shipped', 'cancelled')));
INSERT INTO orders VALUES
  (1041, 1, 2, 20, '2025-01-08', 'shipped'),
  (1042, 2, 3, 35, '2025-01-15', 'shipped'),
  (1043, 3, 1, 8, '2025-01-27', 'shipped'),
  (1044, 7, 3, 60, '2025-02-03', 'shipped'),
  (1045, 1, 4, 6, '2025-02-11', 'cancelled'),
  (1046, 4, 5, 25, '2025-02-18', 'shipped'),
  (1047, 5, 7, 4, '2025-02-24', 'shipped'),
  (1048, 2, 2, 18, '2025-03-04', 'open'),
  (1049, 1, 1, 12, '2025-03-10', 'open'),
  (1050, 7, 2, 45, '2025-03-12', 'open'),
  (1051, 3, 5, 14, '2025-03-17', 'open'),
  (1052, 2, 3, 30, '2025-03-19', 'open');

CREATE TABLE equipment_log (id INTEGER PRIMARY KEY, machine TEXT, serviced_on TEXT, engineer TEXT, cost REAL);
INSERT INTO equipment_log VALUES
  (1, 'roaster', '2024-05-14', 'Hartley & Sons', 480),
  (2, 'grinder', '2024-08-02', 'BurrCare', 95),
  (3, 'roaster', '2024-11-21', 'Northern Thermal', 615),
  (4, 'bag sealer', '2025-01-30', 'PackFix', 140);
