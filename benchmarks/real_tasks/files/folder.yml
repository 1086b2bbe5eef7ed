# The shared folder of a small landscaping firm: each file's path and its text. The data is made up.
README.md: |
  # Thornfield Gardens, shared folder
  Jobs have a folder each under jobs/. Anything finished goes to archive/.
  Questions about this folder go to Marta Kowal.
todo.txt: |
  order gravel
  renew van insurance
  call the tree surgeon
office/contacts.csv: |
  name,trade,phone
  Alan Reeve,tree surgeon,07700 900412
  Bea Castillo,electrician,07700 900857
  Chris Nakamura,stonemason,07700 900236
  Dina Farouk,accountant,07700 900691
office/wifi.txt: |
  Guest network: Thornfield-Visitors
  The router is in the cupboard under the stairs.
office/insurance/van-policy.txt: |
  Insurer: Pennine Mutual
  Policy number: PM-448210
  Excess: 350 pounds
office/meetings/2025-03-03.md: |
  # Meeting, 3 March
  Agreed to buy a second mower.
office/meetings/2025-04-07.md: |
  # Meeting, 7 April
  Agreed to hire an apprentice.
office/meetings/2025-05-12.md: |
  # Meeting, 12 May
  Agreed to repaint the workshop.
jobs/ashworth/quote.md: |
  # Quote for Mrs Ashworth
  Work: sandstone patio
  Total: 4850 pounds
  Status: accepted
jobs/ashworth/notes.txt: |
  Gate code is 7316. The dog is called Biscuit.
  Paving is subcontracted to our stonemason, see office/contacts.csv.
jobs/bellamy/quote.md: |
  # Quote for Mr Bellamy
  Work: wildlife pond
  Total: 2275 pounds
  Status: sent
jobs/bellamy/notes.txt: |
  Parking only after ten.
  The planting list is kept in supplies/pond-plants.txt.
jobs/st-annes-school/quote.md: |
  # Quote for St Anne's School
  Work: raised vegetable beds
  Total: 1640 pounds
  Status: accepted
supplies/pond-plants.txt: |
  marsh marigold
  water mint
  yellow iris
supplies/price list.csv: |
  item,unit,price
  topsoil,tonne,48
  gravel,tonne,62
  bark mulch,bag,7.25
  turf,square metre,4.75
website/config.ini: |
  [site]
  title = Thornfield Gardens
  port = 8080
  maintenance = off
website/logs/error.log: |
  2025-05-02 09:14 WARN slow response from gallery
  2025-05-06 17:40 ERROR contact form: mailbox full
inbox/scan_0042.txt: |
  Invoice from Dales Aggregates
  Amount due: 186 pounds
inbox/draft-flyer.txt: |
  Spring offer: free lawn check with every hedge trim.
archive/2024/summary.txt: |
  Jobs finished in 2024: 37
  Biggest job: the Holloway orchard
