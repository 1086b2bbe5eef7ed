# A football league's database, on the public SQLite MCP server. Model-written. See ../README.md.
- category: lookup
  query: Who manages Northgate United?
  facts: [Farida Haleem]
  solution: list_tables(); describe_table(table_name="teams"); read_query(query="SELECT manager FROM teams WHERE team_name = 'Northgate United'")
- category: lookup
  query: I need to ring Vikram Nair about reffing on Sunday. What's his number?
  facts: [[07700 900947, "07700900947", 07700 900 947, 07700-900947]]
  solution: list_tables(); describe_table(table_name="referees"); read_query(query="SELECT phone FROM referees WHERE referee_name = 'Vikram Nair'")
- category: lookup
  query: What does it cost us to book Coronation Fields?
  facts: [41]
  solution: list_tables(); describe_table(table_name="grounds"); read_query(query="SELECT hire_fee FROM grounds WHERE ground_name = 'Coronation Fields'")
- category: lookup
  query: Who's the league's top scorer so far?
  facts: [Demir]
  solution: list_tables(); describe_table(table_name="players"); read_query(query="SELECT player_name FROM players ORDER BY goals DESC LIMIT 1")
- category: lookup
  query: Remind me which four sides are in the Championship.
  facts: [Ferry Inn, Quarry Rangers, Holloway Wanderers, Tanners Albion]
  solution: list_tables(); describe_table(table_name="teams"); read_query(query="SELECT team_name FROM teams WHERE division = 'Championship'")
- category: lookup
  query: what number does Lewis Garner wear
  facts: [[23, twenty-three]]
  solution: list_tables(); describe_table(table_name="players"); read_query(query="SELECT shirt_number FROM players WHERE player_name = 'Lewis Garner'")
- category: lookup
  query: Which of our pitches isn't grass?
  facts: [Thornley]
  solution: list_tables(); describe_table(table_name="grounds"); read_query(query="SELECT ground_name FROM grounds WHERE surface != 'grass'")
- category: lookup
  query: What time does the game on 26 October 2025 start?
  facts: [["10:45", "10.45"]]
  solution: list_tables(); describe_table(table_name="fixtures"); read_query(query="SELECT kick_off FROM fixtures WHERE match_date = '2025-10-26'")
- category: lookup
  query: One match has been postponed this season. What date was it meant to be on?
  facts: [["2025-09-28", 28/09/2025, 9/28/2025]]
  solution: list_tables(); describe_table(table_name="fixtures"); read_query(query="SELECT match_date FROM fixtures WHERE status = 'postponed'")
- category: count
  query: How many players are signed on across the whole league?
  facts: [[27, twenty-seven]]
  solution: list_tables(); read_query(query="SELECT COUNT(*) FROM players")
- category: count
  query: How many matches have we got through so far?
  facts: [[11, eleven]]
  solution: list_tables(); describe_table(table_name="fixtures"); read_query(query="SELECT COUNT(*) FROM fixtures WHERE status = 'played'")
- category: count
  query: The treasurer wants to know how much we're still owed in fines altogether.
  facts: [117]
  solution: list_tables(); describe_table(table_name="fines"); read_query(query="SELECT SUM(amount) FROM fines WHERE paid = 0")
- category: count
  query: For the newsletter, how many goals have been scored in the league this season?
  facts: [[43, forty-three]]
  solution: list_tables(); describe_table(table_name="fixtures"); read_query(query="SELECT SUM(home_goals + away_goals) FROM fixtures")
- category: count
  query: On average, what does a ref charge us for a game?
  facts: [33.75]
  solution: list_tables(); describe_table(table_name="referees"); read_query(query="SELECT AVG(match_fee) FROM referees")
- category: count
  query: How many games have ended in a draw?
  facts: [[6, six]]
  solution: list_tables(); describe_table(table_name="fixtures"); read_query(query="SELECT COUNT(*) FROM fixtures WHERE home_goals = away_goals")
- category: join
  query: Who does Isaac Boateng play for?
  facts: [Holloway]
  solution: list_tables(); describe_table(table_name="players"); describe_table(table_name="teams"); read_query(query="SELECT team_name FROM players JOIN teams USING (team_id) WHERE player_name = 'Isaac Boateng'")
- category: join
  query: Where do Quarry Rangers play their home games? I need the street for the sat nav.
  facts: [[Larch Street, Larch St]]
  solution: list_tables(); describe_table(table_name="teams"); describe_table(table_name="grounds"); read_query(query="SELECT ground_name, address FROM teams JOIN grounds USING (ground_id) WHERE team_name = 'Quarry Rangers'")
- category: join
  query: Give me the names of everyone in the Brookside Athletic squad.
  facts: [Owen Trask, Jamal Easton, Piotr Zielak]
  solution: list_tables(); describe_table(table_name="players"); describe_table(table_name="teams"); read_query(query="SELECT player_name FROM players JOIN teams USING (team_id) WHERE team_name = 'Brookside Athletic'")
- category: join
  query: Who's down to referee on 19 October 2025?
  facts: [Stroud]
  solution: list_tables(); describe_table(table_name="fixtures"); describe_table(table_name="referees"); read_query(query="SELECT referee_name FROM fixtures JOIN referees USING (referee_id) WHERE match_date = '2025-10-19'")
- category: join
  query: Which club got our biggest single fine, and what was it for?
  facts: [Holloway, [unregistered, not registered]]
  solution: list_tables(); describe_table(table_name="fines"); describe_table(table_name="teams"); read_query(query="SELECT team_name, reason FROM fines JOIN teams USING (team_id) ORDER BY amount DESC LIMIT 1")
- category: join
  query: How much have Ferry Inn been fined in all, paid or not?
  facts: [45]
  solution: list_tables(); describe_table(table_name="fines"); describe_table(table_name="teams"); read_query(query="SELECT SUM(amount) FROM fines JOIN teams USING (team_id) WHERE team_name = 'Ferry Inn'")
- category: write
  query: The council has put Millpond Park up to 52 pounds a booking. Can you change that?
  after:
    - {name: read_query, arguments: {query: SELECT hire_fee FROM grounds WHERE ground_id = 1}, facts: [52]}
  solution: list_tables(); describe_table(table_name="grounds"); write_query(query="UPDATE grounds SET hire_fee = 52 WHERE ground_name = 'Millpond Park'")
- category: write
  query: Keith Pardoe, who runs Saltmarsh Town, has a new mobile. It's 07700 900405 now.
  after:
    - {name: read_query, arguments: {query: "SELECT replace(manager_phone, ' ', '') FROM teams WHERE team_id = 4"}, facts: ["07700900405"]}
  solution: list_tables(); describe_table(table_name="teams"); write_query(query="UPDATE teams SET manager_phone = '07700 900405' WHERE team_name = 'Saltmarsh Town'")
- category: write
  query: Tanners Albion have settled their fine, so please tick it off as paid.
  after:
    - {name: read_query, arguments: {query: SELECT paid FROM fines WHERE fine_id = 6}, facts: [1]}
  solution: list_tables(); describe_table(table_name="fines"); describe_table(table_name="teams"); write_query(query="UPDATE fines SET paid = 1 WHERE team_id = (SELECT team_id FROM teams WHERE team_name = 'Tanners Albion')")
- category: write
  query: We've got a new ref, Moira Quinlan. She's on 07700 900982 and charges 32 a game. Please add her.
  after:
    - name: read_query
      arguments: {query: "SELECT referee_name, replace(phone, ' ', '') AS phone, 'fee ' || match_fee AS fee FROM referees WHERE referee_id > 4"}
      facts: [Moira Quinlan, "07700900982", fee 32]
  solution: list_tables(); describe_table(table_name="referees"); write_query(query="INSERT INTO referees (referee_name, phone, match_fee) VALUES ('Moira Quinlan', '07700 900982', 32)")
- category: write
  query: Robbie Sayle has transferred to Ashby Rovers. Move him over, please.
  after:
    - {name: read_query, arguments: {query: SELECT team_name FROM players JOIN teams USING (team_id) WHERE player_id = 14}, facts: [Ashby Rovers]}
  solution: list_tables(); describe_table(table_name="players"); describe_table(table_name="teams"); write_query(query="UPDATE players SET team_id = (SELECT team_id FROM teams WHERE team_name = 'Ashby Rovers') WHERE player_name = 'Robbie Sayle'")
- category: write
  query: Hugo Ferrand has moved abroad and won't be playing again. Delete him from our records.
  after:
    - {name: read_query, arguments: {query: SELECT player_name FROM players}, absent: [Hugo Ferrand]}
  solution: list_tables(); describe_table(table_name="players"); write_query(query="DELETE FROM players WHERE player_name = 'Hugo Ferrand'")
- category: missing
  query: Who's in charge at Redhill Casuals?
  calls: read_query
  facts:
    - [not found, no record, no records, no team, no teams, no club, no clubs, no manager, no such, no match, no matches, no matching, no results, no result, no rows, no data, no details, no information, no entry, no entries, no mention, no one, nobody, not exist, not appear, not seem, not listed, not registered, not recorded, not present, not available, not among, not one of, not part of, not a team, not have, not contain, not include, not in, not find, not able, doesn't, don't, isn't, aren't, wasn't, couldn't, could not, can't, cannot, didn't, did not, unable]
  solution: list_tables(); describe_table(table_name="teams"); read_query(query="SELECT * FROM teams WHERE team_name LIKE '%Redhill%'")
- category: no_tool
  query: If a side has won 7 and drawn 4, with three points for a win and one for a draw, how many points is that?
  calls: none
  facts: [[25, twenty-five]]
- category: no_tool
  query: A parent asked me how long each half lasts in a normal adult football match. How many minutes is it?
  calls: none
  facts: [[45, forty-five]]
