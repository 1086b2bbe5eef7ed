# An issue tracker in the shape of GitHub's MCP server. Model-written. See ../README.md.
# The data is in memory, so `after` reads it back. Where that cannot tell, `calls` lists the write.
- id: tracker_01
  category: single
  query: "what's issue 215 in quillfeather/inkwell-api about?"
  facts: [[passkeys, passkey, WebAuthn]]
  solution: "get_issue(owner='quillfeather', repo='inkwell-api', issueNumber=215)"
- id: tracker_02
  category: single
  query: "When is the Editor rewrite milestone due in quillfeather/inkwell-web?"
  facts: ['2027-03-19']
  solution: "list_milestones(owner='quillfeather', repo='inkwell-web')"
- id: tracker_03
  category: single
  query: "Which check is failing on PR #227 in quillfeather/inkwell-api?"
  facts: [[integration-postgres, integration postgres]]
  solution: "get_pull_request(owner='quillfeather', repo='inkwell-api', pullNumber=227)"
- id: tracker_04
  category: single
  query: "whats Priya Nair's username"
  facts: [pn-codes]
  solution: "search_users(query='Priya Nair')"
- id: tracker_05
  category: single
  query: "Has anyone already reported that search doesn't handle accented characters? Need the issue number."
  facts: ['221']
  solution: "search_issues(query='accented')"
- id: tracker_06
  category: single
  query: "In the comments on quillfeather/inkwell-web#97, which Safari version did they say it happens on?"
  facts: ['17.4']
  solution: "get_issue_comments(owner='quillfeather', repo='inkwell-web', issueNumber=97)"
- id: tracker_07
  category: chain
  query: "Somebody posted a workaround on the PDF export timeout issue. What was it?"
  facts: [[embedFonts, embed fonts, font embedding]]
  solution: "search_issues(query='PDF export'); get_issue_comments(owner='quillfeather', repo='inkwell-api', issueNumber=207)"
- id: tracker_08
  category: chain
  query: "Who's assigned to quillfeather/inkwell-api#203? Real name please, not the handle."
  facts: [Marek]
  solution: "get_issue(owner='quillfeather', repo='inkwell-api', issueNumber=203); search_users(query='mkowalski')"
- id: tracker_09
  category: chain
  query: "What open issues does Tobi Adeyemi have assigned, across all our repos?"
  facts: [['218', signature], ['49', widget]]
  solution: "search_users(query='Tobi Adeyemi'); search_issues(query='is:open assignee:tobiloba')"
- id: tracker_10
  category: chain
  query: "The missing webhook signature bug is in some milestone. What's the due date of that milestone?"
  facts: ['2027-01-22']
  solution: "search_issues(query='webhook signature'); list_milestones(owner='quillfeather', repo='inkwell-api')"
- id: tracker_11
  category: chain
  query: "How many files does the PR that fixes #44 in quillfeather/inkwell-mobile touch?"
  facts: [['11', eleven]]
  solution: "list_pull_requests(owner='quillfeather', repo='inkwell-mobile'); get_pull_request(owner='quillfeather', repo='inkwell-mobile', pullNumber=50)"
- id: tracker_12
  category: chain
  query: "which phone did they reproduce the iOS duplicate notes bug on?"
  facts: [13 mini]
  solution: "search_issues(query='duplicates notes iOS'); get_issue_comments(owner='quillfeather', repo='inkwell-mobile', issueNumber=46)"
- id: tracker_13
  category: chain
  query: "Is there a PR in quillfeather/inkwell-api waiting for my review? Which one?"
  facts: [['228', Sign webhook retries]]
  solution: "get_me(); list_pull_requests(owner='quillfeather', repo='inkwell-api')"
- id: tracker_14
  category: chain
  query: "I want to ping whoever opened the sidebar keyboard issue. What city are they in?"
  facts: [Leeds]
  solution: "search_issues(query='sidebar keyboard'); search_users(query='sokafor')"
- id: tracker_15
  category: aggregate
  query: "How many open issues in quillfeather/inkwell-api have nobody assigned?"
  facts: [['4', four]]
  solution: "list_issues(owner='quillfeather', repo='inkwell-api', filter={'assignee': 'none'})"
- id: tracker_16
  category: aggregate
  query: "Of the open bugs in quillfeather/inkwell-api, which has the most thumbs up, and how many?"
  facts: [['207', PDF], '17']
  solution: "list_issues(owner='quillfeather', repo='inkwell-api', filter={'labels': ['bug']}, orderBy={'field': 'REACTIONS', 'direction': 'DESC'})"
- id: tracker_17
  category: aggregate
  query: "Add up the stars on all our repos for me"
  facts: ['695']
  solution: "list_repositories()"
- id: tracker_18
  category: write
  query: "Close quillfeather/inkwell-web#99 as not planned."
  solution: "update_issue(owner='quillfeather', repo='inkwell-web', issueNumber=99, input={'state': 'closed', 'stateReason': 'not_planned'})"
  after: &everything
    - {name: search_issues, arguments: {query: '', perPage: 100}}
    - {name: list_pull_requests, arguments: {owner: quillfeather, repo: inkwell-api, state: all}}
    - {name: list_pull_requests, arguments: {owner: quillfeather, repo: inkwell-web, state: all}}
    - {name: list_pull_requests, arguments: {owner: quillfeather, repo: inkwell-mobile, state: all}}
- id: tracker_19
  category: write
  query: "assign the CSV export timeout bug to Marta Kowalczyk"
  solution: "search_issues(query='CSV export'); search_users(query='Marta Kowalczyk'); update_issue(owner='quillfeather', repo='inkwell-api', issueNumber=209, input={'assignees': ['mkowal']})"
  after: *everything
- id: tracker_20
  category: write
  query: "Add the \"priority: high\" label to quillfeather/inkwell-api#218, keep the labels it has."
  solution: "get_issue(owner='quillfeather', repo='inkwell-api', issueNumber=218); update_issue(owner='quillfeather', repo='inkwell-api', issueNumber=218, input={'labels': ['bug', 'security', 'priority: high']})"
  after:  # The labels may come in any order.
    - name: get_issue
      arguments: {owner: quillfeather, repo: inkwell-api, issueNumber: 218}
      facts: [bug, security, 'priority: high', Webhook signature header missing on retries, tobiloba, v2.4, open]
- id: tracker_21
  category: write
  query: "Put the iOS offline sync issue in the Store release 5 milestone."
  solution: "search_issues(query='offline sync iOS'); list_milestones(owner='quillfeather', repo='inkwell-mobile'); update_issue(owner='quillfeather', repo='inkwell-mobile', issueNumber=46, input={'milestoneNumber': 2})"
  after: *everything
- id: tracker_22
  category: write
  query: "Comment \"Still happening in Firefox\" on the dark mode issue that's still open"
  solution: "search_issues(query='dark mode is:open'); add_issue_comment(owner='quillfeather', repo='inkwell-web', issueNumber=92, body='Still happening in Firefox')"
  calls: [{name: add_issue_comment, arguments: {owner: quillfeather, repo: inkwell-web, issueNumber: 92, body: Still happening in Firefox}}]
  other_calls:
    - [{name: add_issue_comment, arguments: {owner: quillfeather, repo: inkwell-web, issueNumber: 92, body: Still happening in Firefox.}}]
    - [{name: add_issue_comment, arguments: {owner: quillfeather, repo: inkwell-web, issueNumber: 92, body: '"Still happening in Firefox"'}}]
- id: tracker_23
  category: write
  query: "File an issue in quillfeather/inkwell-mobile titled \"Camera permission prompt appears twice\", label it bug, and tell me the number it gets."
  facts: ['51']
  solution: "create_issue(owner='quillfeather', repo='inkwell-mobile', input={'title': 'Camera permission prompt appears twice', 'labels': ['bug']})"
  calls: [{name: create_issue, arguments: {owner: quillfeather, repo: inkwell-mobile, input: {title: Camera permission prompt appears twice, labels: [bug], assignees: null, milestoneNumber: null}}}]
  other_calls:
    - [{name: create_issue, arguments: {owner: quillfeather, repo: inkwell-mobile, input: {title: Camera permission prompt appears twice, labels: [bug], assignees: [], milestoneNumber: null}}}]
- id: tracker_24
  category: write
  query: "Squash merge the pgx bump in quillfeather/inkwell-api. The one going into main, not the backport."
  solution: "list_pull_requests(owner='quillfeather', repo='inkwell-api'); merge_pull_request(owner='quillfeather', repo='inkwell-api', pullNumber=230, mergeMethod='squash')"
  calls: [{name: merge_pull_request, arguments: {owner: quillfeather, repo: inkwell-api, pullNumber: 230, mergeMethod: squash}}]
- id: tracker_25
  category: write
  query: "Can you ask Sam Lindqvist to review the table headers PR in quillfeather/inkwell-web?"
  solution: "list_pull_requests(owner='quillfeather', repo='inkwell-web'); search_users(query='Sam Lindqvist'); request_reviewers(owner='quillfeather', repo='inkwell-web', pullNumber=100, reviewers=['lindq'])"
  after: *everything
- id: tracker_26
  category: write
  query: "There are two issues about attachment uploads failing in quillfeather/inkwell-api. Close the newer one as a duplicate, no comment needed."
  solution: "search_issues(query='attachment upload repo:quillfeather/inkwell-api'); update_issue(owner='quillfeather', repo='inkwell-api', issueNumber=229, input={'state': 'closed', 'stateReason': 'duplicate'})"
  after: *everything
- id: tracker_27
  category: ask
  query: "Assign quillfeather/inkwell-api#224 to Sam."
  asks: true
  solution: "search_users(query='Sam')"
- id: tracker_28
  category: ask
  query: "I found a bug, can you open an issue for it in quillfeather/inkwell-web?"
  asks: true
  solution: none
- id: tracker_29
  category: no_tool
  query: "a reviewer wrote LGTM on my PR, what does that stand for?"
  facts: [looks good to me]
  solution: none
- id: tracker_30
  category: no_tool
  query: "In semver, what's the next minor version after 4.7.2?"
  facts: [[4.8.0, '4.8', v4.8.0]]
  solution: none
