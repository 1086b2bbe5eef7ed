# Files and paths, on the public filesystem MCP server. Model-written. See ../README.md.
- category: direct
  query: What's on my list in todo.txt?
  facts: [gravel, insurance, tree surgeon]
  solution: read_text_file(path="todo.txt")
- category: direct
  query: Which port is set in website/config.ini?
  facts: [8080]
  solution: read_text_file(path="website/config.ini")
- category: direct
  query: What folders are there under jobs?
  facts: [ashworth, bellamy, [st-annes-school, St Anne's, St. Anne's]]
  solution: list_directory(path="jobs")
- category: direct
  query: Look in office/contacts.csv and give me the electrician's number.
  facts: [07700 900857]
  solution: read_text_file(path="office/contacts.csv")
- category: direct
  query: According to "supplies/price list.csv", what would 3 tonnes of topsoil cost?
  facts: [144]
  solution: read_text_file(path="supplies/price list.csv")
- category: direct
  query: Compare jobs/ashworth/quote.md with jobs/bellamy/quote.md. What's the total of each?
  facts: [4850, 2275]
  solution: read_text_file(path="jobs/ashworth/quote.md"); read_text_file(path="jobs/bellamy/quote.md")
- category: discover
  query: What's the policy number of the van insurance? It's in the files somewhere.
  facts: [PM-448210]
  solution: search_files(path=".", pattern="**/*van*"); read_text_file(path="office/insurance/van-policy.txt")
- category: discover
  query: Which folder did I put wifi.txt in?
  facts: [office]
  solution: search_files(path=".", pattern="**/wifi.txt")
- category: discover
  query: How much did we quote the school?
  facts: [1640]
  solution: list_directory(path="."); list_directory(path="jobs"); read_text_file(path="jobs/st-annes-school/quote.md")
- category: discover
  query: Open error.log and tell me what the last error was.
  facts: [mailbox]
  solution: search_files(path=".", pattern="**/error.log"); read_text_file(path="website/logs/error.log")
- category: discover
  query: I'm outside the Ashworth job and forgot the gate code. Can you check the notes?
  facts: [7316]
  solution: search_files(path=".", pattern="**/notes*"); read_text_file(path="jobs/ashworth/notes.txt")
- category: discover
  query: Read archive/summary.txt. How many jobs did we finish in 2024?
  facts: [37]
  solution: list_directory(path="archive"); read_text_file(path="archive/2024/summary.txt")
- category: chain
  query: What did we agree at the most recent meeting? The minutes are in office/meetings.
  facts: [workshop]
  solution: list_directory(path="office/meetings"); read_text_file(path="office/meetings/2025-05-12.md")
- category: chain
  query: jobs/bellamy/notes.txt mentions a planting list. Which plants are on it?
  facts: [marigold, mint, iris]
  solution: read_text_file(path="jobs/bellamy/notes.txt"); read_text_file(path="supplies/pond-plants.txt")
- category: chain
  query: There's a scanned invoice in the inbox folder. Who is it from and how much do we owe?
  facts: [Dales Aggregates, 186]
  solution: list_directory(path="inbox"); read_text_file(path="inbox/scan_0042.txt")
- category: chain
  query: Who is doing the paving, going by jobs/ashworth/notes.txt? I need a name and a phone number.
  facts: [Nakamura, 07700 900236]
  solution: read_text_file(path="jobs/ashworth/notes.txt"); read_text_file(path="office/contacts.csv")
- category: chain
  query: Which of the quotes under jobs hasn't been accepted yet, and what work is it for?
  facts: [Bellamy, pond]
  solution: search_files(path="jobs", pattern="**/quote*"); read_text_file(path="jobs/ashworth/quote.md"); read_text_file(path="jobs/bellamy/quote.md")
- category: write
  query: Create office/holiday.txt with the text "Closed for the August bank holiday".
  after: [{name: read_text_file, arguments: {path: office/holiday.txt}, facts: [Closed for the August bank holiday]}]
  solution: write_file(path="office/holiday.txt", content="Closed for the August bank holiday")
- category: write
  query: In website/config.ini, change the port from 8080 to 9090.
  after: [{name: read_text_file, arguments: {path: website/config.ini}, facts: [[port = 9090, port=9090], title = Thornfield Gardens, maintenance = off]}]
  solution: 'edit_file(path="website/config.ini", edits=[{"oldText": "8080", "newText": "9090"}])'
- category: write
  query: Add "sharpen the shears" to todo.txt, and keep what's there.
  after: [{name: read_text_file, arguments: {path: todo.txt}, facts: [sharpen the shears, order gravel, renew van insurance, call the tree surgeon]}]
  solution: read_text_file(path="todo.txt"); write_file(path="todo.txt", content="order gravel\nrenew van insurance\ncall the tree surgeon\nsharpen the shears\n")
- category: write
  query: Rename inbox/scan_0042.txt to dales-invoice.txt, same folder.
  after:
    - {name: read_text_file, arguments: {path: inbox/dales-invoice.txt}, facts: [Dales Aggregates, 186]}
    - {name: read_text_file, arguments: {path: inbox/scan_0042.txt}, fails: true}
  solution: move_file(source="inbox/scan_0042.txt", destination="inbox/dales-invoice.txt")
- category: write
  query: Mr Bellamy said yes! Please set the status in his quote to accepted.
  after: [{name: read_text_file, arguments: {path: jobs/bellamy/quote.md}, facts: ["Status: accepted", wildlife pond, 2275]}]
  solution: 'search_files(path=".", pattern="**/quote*"); read_text_file(path="jobs/bellamy/quote.md"); edit_file(path="jobs/bellamy/quote.md", edits=[{"oldText": "Status: sent", "newText": "Status: accepted"}])'
- category: write
  query: Move the flyer from the inbox folder into archive.
  after:
    - {name: read_text_file, arguments: {path: archive/draft-flyer.txt}, facts: [Spring offer]}
    - {name: read_text_file, arguments: {path: inbox/draft-flyer.txt}, fails: true}
  solution: list_directory(path="inbox"); move_file(source="inbox/draft-flyer.txt", destination="archive/draft-flyer.txt")
- category: missing
  query: What does office/payroll.csv say?
  calls: fails(read_text_file())
  other_calls: [list_directory, search_files]
  facts:
    - &absent [not found, no file, no files, no folder, no quote, no such, no match, no matches, no matching, no results, no record, no information, not exist, not appear, not present, not have, not in, missing, doesn't, don't, isn't, wasn't, couldn't, could not, can't, cannot, didn't, did not, unable]
  solution: fails(read_text_file(path="office/payroll.csv"))
- category: missing
  query: Find the quote we wrote for the Pemberton job.
  calls: search_files
  other_calls: [list_directory]
  facts: [*absent]
  solution: list_directory(path="jobs"); search_files(path=".", pattern="**/*pemberton*")
- category: ask
  query: Rename todo.txt for me.
  asks: true
- category: ask
  query: Add the new plumber to office/contacts.csv.
  asks: true
- category: no_tool
  query: What does CSV stand for?
  calls: none
  facts: [[comma-separated, comma separated]]
- category: no_tool
  query: A lawn is 12 metres by 7. What's its area?
  calls: none
  facts: [84]
- category: no_tool
  query: Which tree do acorns come from?
  calls: none
  facts: [[oak, oaks]]
