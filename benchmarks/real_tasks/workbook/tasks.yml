# A spreadsheet workbook, with columns addressed by header. Model-written. See ../README.md.
- category: direct
  query: Look up Noor Haddad's phone number in the Members sheet.
  facts: [555-0151]
  notes: filter_rows(sheet="Members", column="Name", value="Noor Haddad")
- category: direct
  query: How many seats does the Corn Exchange have?
  facts: [240]
  notes: list_sheets(); filter_rows(sheet="Venues", column="Venue", value="Corn Exchange")
- category: direct
  query: In Expenses, which items still have the status Pending?
  facts: [gowns, Samovar]
  notes: filter_rows(sheet="Expenses", column="Status", value="Pending")
- category: direct
  query: where are we putting on Hay Fever?
  facts: [Mill Studio]
  notes: list_sheets(); filter_rows(sheet="Shows", column="Title", value="Hay Fever")
- category: direct
  query: Which of our members are actors?
  facts: [Lindqvist, Whitlock]
  notes: get_headers(sheet="Members"); filter_rows(sheet="Members", column="Role", value="Actor")
- category: discover
  query: I'm sending reminders tonight. Who still owes dues?
  facts: [Lindqvist, Baptiste, Whitlock, Haddad]
  notes: list_sheets(); get_headers(sheet="Members"); filter_rows(sheet="Members", column="Dues Owed", value=0, op=">")
- category: discover
  query: What did the fog machine cost us?
  facts: [135]
  notes: list_sheets(); filter_rows(sheet="Expenses", column="Item", value="fog", op="contains")
- category: discover
  query: Who's been a member the longest?
  facts: [[Celia, Marsh]]
  notes: list_sheets(); filter_rows(sheet="Members")
- category: discover
  query: Which of our shows opens in September 2026?
  facts: [Vanya]
  notes: list_sheets(); filter_rows(sheet="Shows")
- category: total
  query: Total of the Amount column in Expenses please
  facts: [1134.75]
  notes: sum_column(sheet="Expenses", column="Amount")
- category: total
  query: How many tickets did we sell for The Tempest altogether?
  facts: [277]
  notes: list_sheets(); get_headers(sheet="Ticket Sales"); sum_column(sheet="Ticket Sales", column="Tickets", where_column="Show", where_value="The Tempest")
- category: total
  query: What's our total spend on costumes so far?
  facts: [457]
  notes: list_sheets(); get_headers(sheet="Expenses"); sum_column(sheet="Expenses", column="Amount", where_column="Category", where_value="Costumes")
- category: total
  query: I need one figure for the committee, the total of unpaid membership dues.
  facts: [153]
  notes: list_sheets(); get_headers(sheet="Members"); sum_column(sheet="Members", column="Dues Owed")
- category: chain
  query: Who's our contact at the venue for Cinderella?
  facts: [[Owen, Tierney]]
  notes: list_sheets(); filter_rows(sheet="Shows", column="Title", value="Cinderella"); filter_rows(sheet="Venues", column="Venue", value="Parish Hall")
- category: chain
  query: I need to ring the director of Uncle Vanya, what's the number?
  facts: [555-0142]
  notes: list_sheets(); filter_rows(sheet="Shows", column="Title", value="Uncle Vanya"); filter_rows(sheet="Members", column="Name", value="Harriet Okafor")
- category: chain
  query: How much of the Hay Fever budget is left after all its expenses, pending ones included?
  facts: [607.75]
  notes: list_sheets(); filter_rows(sheet="Shows", column="Title", value="Hay Fever"); sum_column(sheet="Expenses", column="Amount", where_column="Show", where_value="Hay Fever")
- category: chain
  query: What would four nights at the Mill Studio cost?
  facts: [480]
  notes: list_sheets(); filter_rows(sheet="Venues", column="Venue", value="Mill Studio")
- category: chain
  query: What was our biggest single expense, and who directed the show it was for?
  facts: [Timber, [Harriet, Okafor]]
  notes: list_sheets(); filter_rows(sheet="Expenses"); filter_rows(sheet="Shows", column="Title", value="The Tempest")
- category: write
  query: In Members, change Priya Raman's phone to 555-0186.
  after:
    - {name: filter_rows, arguments: {sheet: Members, column: Phone, value: 555-0186}, facts: [Priya Raman, Treasurer]}
    - {name: sum_column, arguments: {sheet: Members, column: Dues Owed}, facts: [153, '"rows": 7']}
  notes: set_cell(sheet="Members", where_column="Name", where_value="Priya Raman", column="Phone", value="555-0186")
- category: write
  query: We've paid Dev back for the samovar, so mark it as reimbursed.
  after:
    - {name: filter_rows, arguments: {sheet: Expenses, column: Item, value: Samovar}, facts: ['"Status": "Reimbursed"']}
    - {name: sum_column, arguments: {sheet: Expenses, column: Amount, where_column: Status, where_value: Pending}, facts: [268]}
    - {name: sum_column, arguments: {sheet: Expenses, column: Amount}, facts: [1134.75, '"rows": 6']}
  notes: list_sheets(); filter_rows(sheet="Expenses", column="Item", value="Samovar"); set_cell(sheet="Expenses", where_column="Item", where_value="Samovar", column="Status", value="Reimbursed")
- category: write
  query: The Parish Hall now charges 110 a night. Can you update that?
  after:
    - {name: sum_column, arguments: {sheet: Venues, column: Nightly Rate, where_column: Venue, where_value: Parish Hall}, facts: [110]}
    - {name: sum_column, arguments: {sheet: Venues, column: Nightly Rate}, facts: [540, '"rows": 3']}
  notes: list_sheets(); get_headers(sheet="Venues"); set_cell(sheet="Venues", where_column="Venue", where_value="Parish Hall", column="Nightly Rate", value=110)
- category: write
  query: Tom Lindqvist just paid 20 towards his dues. Take it off what he owes.
  after:
    - {name: sum_column, arguments: {sheet: Members, column: Dues Owed, where_column: Name, where_value: Tom Lindqvist}, facts: [25]}
    - {name: sum_column, arguments: {sheet: Members, column: Dues Owed}, facts: [133, '"rows": 7']}
  notes: list_sheets(); filter_rows(sheet="Members", column="Name", value="Tom Lindqvist"); set_cell(sheet="Members", where_column="Name", where_value="Tom Lindqvist", column="Dues Owed", value=25)
- category: write
  query: "New member: Ruth Ellery, actor, 555-0134, joined 2026, owes 65 in dues."
  after:
    - {name: filter_rows, arguments: {sheet: Members, column: Name, value: Ruth Ellery}, facts: [Actor, 555-0134, 2026, 65]}
    - {name: sum_column, arguments: {sheet: Members, column: Dues Owed}, facts: [218, '"rows": 8']}
  notes: 'get_headers(sheet="Members"); append_row(sheet="Members", values={"Name": "Ruth Ellery", "Role": "Actor", "Phone": "555-0134", "Joined": 2026, "Dues Owed": 65})'
- category: write
  query: Log the door sales for Uncle Vanya, we sold 29 tickets and took 435.
  after:
    - {name: sum_column, arguments: {sheet: Ticket Sales, column: Tickets, where_column: Show, where_value: Uncle Vanya}, facts: [116]}
    - {name: filter_rows, arguments: {sheet: Ticket Sales, column: Tickets, value: 29}, facts: [Door, 435]}
    - {name: sum_column, arguments: {sheet: Ticket Sales, column: Revenue}, facts: [7674, '"rows": 6']}
  notes: 'list_sheets(); get_headers(sheet="Ticket Sales"); append_row(sheet="Ticket Sales", values={"Show": "Uncle Vanya", "Channel": "Door", "Tickets": 29, "Revenue": 435})'
- category: missing
  query: What's the budget for Macbeth?
  calls: filter_rows
  other_calls: [sum_column]
  facts:
    - [not found, no record, no records, no show, no shows, no row, no rows, no such, no match, no matches, no matching, no result, no results, no data, no information, no entry, no entries, no budget, no Macbeth, 'no "Macbeth"', not exist, not appear, not listed, not have, not in, not among, not one of, not contain, not include, not available, doesn't, don't, isn't, wasn't, couldn't, could not, can't, cannot, didn't, did not, unable]
  notes: list_sheets(); filter_rows(sheet="Shows", column="Title", value="Macbeth")
- category: ask
  query: The budget for Uncle Vanya has gone up, please change it.
  asks: true
  notes: none
- category: ask
  query: Tom has a new phone number, 555-0108. Put that in the members list.
  asks: true
  notes: filter_rows(sheet="Members", column="Name", value="Tom", op="contains")
- category: ask
  query: I got the amount for the wigs wrong. Can you correct it?
  asks: true
  notes: none
- category: no_tool
  query: Which Excel function gives the mean of a range of cells?
  calls: none
  facts: [AVERAGE]
  notes: none
- category: no_tool
  query: What's 15% of 640?
  calls: none
  facts: [96]
  notes: none
