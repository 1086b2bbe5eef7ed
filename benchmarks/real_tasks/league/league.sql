-- An amateur Sunday football league, part of the way through a season. The data is made up.
CREATE TABLE grounds (ground_id INTEGER PRIMARY KEY, ground_name TEXT, address TEXT, surface TEXT, hire_fee INTEGER);
INSERT INTO grounds VALUES
  (1, 'Millpond Park', '18 Weir Road', 'grass', 45),
  (2, 'Gasworks Lane', '2 Gasworks Lane', 'grass', 38),
  (3, 'Thornley Sports Centre', '140 College Avenue', 'artificial', 72),
  (4, 'Coronation Fields', '63 Larch Street', 'grass', 41),
  (5, 'Estuary Rec', '27 Slipway Close', 'grass', 34);

CREATE TABLE teams (team_id INTEGER PRIMARY KEY, team_name TEXT, division TEXT, manager TEXT, manager_phone TEXT, ground_id INTEGER REFERENCES grounds);
INSERT INTO teams VALUES
  (1, 'Ashby Rovers', 'Premier', 'Denise Okafor', '07700 900114', 1),
  (2, 'Brookside Athletic', 'Premier', 'Martin Szabo', '07700 900267', 2),
  (3, 'Northgate United', 'Premier', 'Farida Haleem', '07700 900352', 3),
  (4, 'Saltmarsh Town', 'Premier', 'Keith Pardoe', '07700 900489', 5),
  (5, 'Ferry Inn', 'Championship', 'Lorna McVey', '07700 900531', 5),
  (6, 'Quarry Rangers', 'Championship', 'Stefan Ilic', '07700 900676', 4),
  (7, 'Holloway Wanderers', 'Championship', 'Anil Chaudhry', '07700 900728', 1),
  (8, 'Tanners Albion', 'Championship', 'Bev Cartwright', '07700 900845', 2);

CREATE TABLE players (player_id INTEGER PRIMARY KEY, player_name TEXT, team_id INTEGER REFERENCES teams, position TEXT, shirt_number INTEGER, goals INTEGER DEFAULT 0);
INSERT INTO players VALUES
  (1, 'Gareth Pugh', 1, 'goalkeeper', 1, 0),
  (2, 'Kofi Mensah', 1, 'midfielder', 8, 2),
  (3, 'Danny Whitlock', 1, 'forward', 9, 6),
  (4, 'Ruben Costa', 1, 'defender', 4, 1),
  (5, 'Owen Trask', 2, 'goalkeeper', 1, 0),
  (6, 'Jamal Easton', 2, 'forward', 11, 3),
  (7, 'Piotr Zielak', 2, 'midfielder', 16, 1),
  (8, 'Sean Molloy', 3, 'goalkeeper', 13, 0),
  (9, 'Tariq Benali', 3, 'forward', 10, 4),
  (10, 'Lewis Garner', 3, 'midfielder', 23, 2),
  (11, 'Hugo Ferrand', 3, 'defender', 5, 0),
  (12, 'Craig Nuttall', 4, 'goalkeeper', 1, 0),
  (13, 'Emeka Obi', 4, 'forward', 9, 2),
  (14, 'Robbie Sayle', 4, 'defender', 3, 1),
  (15, 'Alfie Brandon', 5, 'goalkeeper', 1, 0),
  (16, 'Marco Vitale', 5, 'forward', 7, 3),
  (17, 'Ewan Laird', 5, 'midfielder', 6, 2),
  (18, 'Nathan Cope', 6, 'goalkeeper', 1, 0),
  (19, 'Yusuf Demir', 6, 'forward', 19, 8),
  (20, 'Callum Reddy', 6, 'midfielder', 8, 2),
  (21, 'Ben Ashworth', 6, 'defender', 2, 0),
  (22, 'Theo Marsden', 7, 'goalkeeper', 1, 0),
  (23, 'Isaac Boateng', 7, 'forward', 17, 3),
  (24, 'Josh Kenworthy', 7, 'defender', 15, 1),
  (25, 'Liam Forde', 8, 'goalkeeper', 1, 0),
  (26, 'Andrei Lupu', 8, 'midfielder', 12, 1),
  (27, 'Felix Hartley', 8, 'forward', 20, 1);

CREATE TABLE referees (referee_id INTEGER PRIMARY KEY, referee_name TEXT, phone TEXT, match_fee INTEGER);
INSERT INTO referees VALUES
  (1, 'Colin Drury', '07700 900901', 35),
  (2, 'Helen Stroud', '07700 900923', 42),
  (3, 'Vikram Nair', '07700 900947', 30),
  (4, 'Paula Jennings', '07700 900968', 28);

CREATE TABLE fixtures (fixture_id INTEGER PRIMARY KEY, match_date TEXT, kick_off TEXT, home_team_id INTEGER REFERENCES teams, away_team_id INTEGER REFERENCES teams, referee_id INTEGER REFERENCES referees, home_goals INTEGER, away_goals INTEGER, status TEXT DEFAULT 'scheduled');
INSERT INTO fixtures VALUES
  (101, '2025-09-07', '10:30', 1, 2, 1, 3, 1, 'played'),
  (102, '2025-09-07', '11:00', 3, 4, 2, 2, 0, 'played'),
  (103, '2025-09-07', '10:30', 5, 6, 3, 2, 4, 'played'),
  (104, '2025-09-07', '14:00', 7, 8, 1, 1, 1, 'played'),
  (105, '2025-09-14', '10:30', 2, 3, 2, 2, 2, 'played'),
  (106, '2025-09-14', '10:30', 4, 1, 4, 2, 4, 'played'),
  (107, '2025-09-14', '11:00', 6, 7, 1, 6, 1, 'played'),
  (108, '2025-09-14', '14:00', 8, 5, 2, 1, 1, 'played'),
  (109, '2025-09-28', '10:30', 1, 3, 2, 2, 2, 'played'),
  (110, '2025-09-28', '10:30', 2, 4, 3, 1, 1, 'played'),
  (111, '2025-09-28', '11:00', 5, 7, 4, 2, 2, 'played'),
  (112, '2025-09-28', '14:00', 6, 8, 1, NULL, NULL, 'postponed'),
  (113, '2025-10-12', '10:30', 2, 1, 2, NULL, NULL, 'scheduled'),
  (114, '2025-10-12', '11:15', 4, 3, 3, NULL, NULL, 'scheduled'),
  (115, '2025-10-19', '10:30', 6, 5, 2, NULL, NULL, 'scheduled'),
  (116, '2025-10-26', '10:45', 8, 7, 4, NULL, NULL, 'scheduled');

CREATE TABLE fines (fine_id INTEGER PRIMARY KEY, team_id INTEGER REFERENCES teams, issued_on TEXT, reason TEXT, amount INTEGER, paid INTEGER DEFAULT 0);
INSERT INTO fines VALUES
  (1, 2, '2025-09-08', 'late team sheet', 10, 1),
  (2, 5, '2025-09-08', 'red card', 35, 1),
  (3, 4, '2025-09-09', 'late kick-off', 15, 0),
  (4, 7, '2025-09-15', 'unregistered player', 60, 0),
  (5, 2, '2025-09-15', 'red card', 35, 1),
  (6, 8, '2025-09-16', 'wrong kit', 12, 0),
  (7, 3, '2025-09-29', 'late team sheet', 10, 1),
  (8, 2, '2025-09-29', 'missed league meeting', 20, 0),
  (9, 5, '2025-09-30', 'late team sheet', 10, 0);
