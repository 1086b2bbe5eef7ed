"""An issue tracker in the shape of GitHub's MCP server. All data is made up and kept in memory."""

# The tables and declarations read best with one to a line.
# fmt: off
# ruff: noqa: B023, C408, E501

import re

from hermes_core import ToolError, tool


def api(description, required="", read_only=False, /, **properties):
    """Declare a tool by its JSON schema, as a server in another language would."""

    def declare(function):
        schema = {"name": function.__name__, "description": description}
        schema["parameters"] = obj("", required, **properties)
        return tool(function, schema=schema, read_only=read_only)

    return declare


def field(kind, description, **more):
    return {"type": kind, **({"description": description} if description else {}), **more}


def obj(description, required="", /, **properties):
    more = {"required": required.split()} if required else {}
    return field("object", description, properties=properties, **more, additionalProperties=False)


def text(description="", choices="", **more):
    return field("string", description, **({"enum": choices.split()} if choices else {}), **more)


def texts(description):
    return field("array", description, items={"type": "string"})


ORG, ME, NOW = "quillfeather", "rsantos", "2026-12-18T09:00:00Z"
API, WEB, APP = "inkwell-api", "inkwell-web", "inkwell-mobile"
USERS = {
    "rsantos": ("Rita Santos", "Porto"), "mkowal": ("Marta Kowalczyk", "Gdansk"),
    "mkowalski": ("Marek Kowalski", "Lublin"), "dchen-dev": ("Daniel Chen", "Vancouver"),
    "tobiloba": ("Tobi Adeyemi", "Ibadan"), "pn-codes": ("Priya Nair", "Kochi"),
    "sokafor": ("Sam Okafor", "Leeds"), "lindq": ("Sam Lindqvist", "Uppsala"),
    "yuki-h": ("Yuki Hayashi", "Sendai"),
}
REPOS = {
    API: ("REST backend for Inkwell notes", "Go", 412),
    WEB: ("Browser client for Inkwell", "TypeScript", 187),
    APP: ("iOS and Android apps for Inkwell", "Kotlin", 96),
}
LABELS = {
    "bug": "Behaves wrongly", "enhancement": "New or better behaviour", "docs": "Documentation only",
    "priority: high": "Drop other work", "priority: low": "When there is time",
    "needs-repro": "Cannot be reproduced yet", "good first issue": "Suits newcomers",
    "a11y": "Accessibility", "security": "Has a security impact",
}
MILESTONES = {
    API: {6: ("v2.3", "closed", "2026-11-20"), 7: ("v2.4", "open", "2027-01-22"), 9: ("v2.4.1", "open", "2027-02-12"), 8: ("v3.0", "open", "2027-04-30")},
    WEB: {3: ("Winter polish", "open", "2027-01-29"), 4: ("Editor rewrite", "open", "2027-03-19")},
    APP: {2: ("Store release 5", "open", "2027-02-05")},
}
_ISSUES = [  # repo, number, title, state, author, assignees, labels, milestone, day, +1s, body
    (API, 198, "Webhook retries never back off", "closed", "tobiloba", "mkowal", "bug", 6, "10-02", 4, "Failed deliveries are resent at once. Seen on 2.2."),
    (API, 203, "Rate limiter counts preflight requests", "open", "dchen-dev", "mkowalski", "bug,priority: high", 7, "10-14", 9, "OPTIONS calls use up the quota of browser clients."),
    (API, 207, "PDF export times out on large notebooks", "open", "yuki-h", "pn-codes", "bug", 7, "10-21", 17, "Notebooks above 350 pages end in a 504 timeout."),
    (API, 209, "CSV export times out on large notebooks", "open", "sokafor", "", "bug,needs-repro", None, "10-26", 2, "One customer reported the timeout, no sample yet."),
    (API, 212, "Document the pagination cursors", "open", "rsantos", "", "docs,good first issue", None, "11-03", 1, "The reference does not say when a cursor expires."),
    (API, 215, "Support passkeys for sign-in", "open", "lindq", "rsantos", "enhancement,security", 8, "11-09", 31, "WebAuthn as a first factor."),
    (API, 218, "Webhook signature header missing on retries", "open", "mkowal", "tobiloba", "bug,security", 7, "11-16", 6, "Only the first attempt is signed."),
    (API, 221, "Search ignores accented characters", "open", "mkowalski", "dchen-dev", "bug", 9, "11-24", 12, "Looking for cafe does not find the accented form."),
    (API, 224, "Bulk archive endpoint", "open", "pn-codes", "", "enhancement", None, "12-01", 8, "Archive up to 500 notes in one call."),
    (API, 226, "Attachment upload fails above 25 MB", "open", "tobiloba", "mkowal", "bug", None, "12-07", 5, "The proxy answers 413."),
    (API, 229, "Big attachments cannot be uploaded", "open", "yuki-h", "", "bug", None, "12-11", 0, "It fails with a 40 MB video."),
    (WEB, 81, "Dark mode flickers on load", "closed", "lindq", "yuki-h", "bug", 3, "09-18", 7, "A white flash before the theme applies."),
    (WEB, 88, "Sidebar cannot be reached by keyboard", "open", "sokafor", "lindq", "bug,a11y", 3, "10-29", 14, "Tab skips the notebook list."),
    (WEB, 92, "Dark mode colours wrong in print preview", "open", "mkowal", "yuki-h", "bug,priority: low", None, "11-12", 3, "Grey text on a black page."),
    (WEB, 95, "Pasting a table loses its header row", "open", "dchen-dev", "rsantos", "bug", 4, "11-27", 10, "Happens when copying from a word processor."),
    (WEB, 97, "Login page loops in Safari", "open", "pn-codes", "", "bug,needs-repro", None, "12-04", 6, "Redirects back to the form."),
    (WEB, 99, "Add a word count to the footer", "open", "tobiloba", "", "enhancement,good first issue", None, "12-10", 4, "Words and characters of the open note."),
    (APP, 41, "Crash when rotating the tablet", "closed", "rsantos", "sokafor", "bug", None, "09-30", 5, "Only in split view."),
    (APP, 44, "Offline sync duplicates notes on Android", "open", "mkowalski", "sokafor", "bug,priority: high", 2, "11-05", 22, "Editing in flight mode leaves two copies."),
    (APP, 46, "Offline sync duplicates notes on iOS", "open", "lindq", "", "bug", None, "11-19", 11, "Two copies after reconnecting."),
    (APP, 49, "Home screen widget", "open", "yuki-h", "tobiloba", "enhancement", None, "12-02", 19, "Show the pinned note."),
]
ISSUES = {
    (r, n): dict(repo=r, number=n, title=t, state=s, author=a, assignees=who.split(",") if who else [], labels=ls.split(","),
                 milestone=m, created=f"2026-{d}T10:{n % 60:02}:00Z", votes=v, body=b, reason="completed" if s == "closed" else None)
    for r, n, t, s, a, who, ls, m, d, v, b in _ISSUES
}
COMMENTS = {
    (API, 203): [("mkowalski", "10-15", "The counter runs before the CORS middleware."), ("rsantos", "10-16", "Two customers have hit this.")],
    (API, 207): [("pn-codes", "10-23", "Font embedding takes most of the time."), ("mkowal", "11-02", "Workaround: pass embedFonts=false and it finishes."), ("yuki-h", "11-04", "That works for me too.")],
    (API, 209): [("dchen-dev", "10-28", "Workaround: export one section at a time.")],
    (API, 221): [("dchen-dev", "11-25", "We need the unaccent extension in the index.")],
    (WEB, 88): [("lindq", "11-02", "The tree has no tabindex.")],
    (WEB, 97): [("lindq", "12-05", "Cannot see it on my machine. Which version?"), ("pn-codes", "12-06", "Safari 17.4, with cross-site tracking blocked.")],
    (APP, 44): [("sokafor", "11-06", "The queue is replayed twice."), ("tobiloba", "11-20", "Reproduced on a Pixel 8a.")],
    (APP, 46): [("yuki-h", "11-21", "Reproduced on an iPhone 13 mini.")],
}
_PULLS = [  # repo, number, title, state, author, branch, body, reviewers, added, deleted, files, failing check
    (API, 201, "Exponential backoff for webhooks", "merged", "mkowal", "webhook-backoff", "Fixes #198", "", 88, 12, 4, None),
    (API, 227, "Skip OPTIONS in the rate limiter", "open", "mkowalski", "limiter-preflight", "Fixes #203", "dchen-dev", 46, 9, 3, "integration-postgres"),
    (API, 228, "Sign webhook retries", "open", "tobiloba", "sign-retries", "Fixes #218", "rsantos", 131, 27, 6, None),
    (API, 230, "Bump pgx to 5.7", "open", "dchen-dev", "deps/pgx", "Routine update.", "", 14, 14, 2, None),
    (API, 231, "Bump pgx to 5.7 (v2.3 backport)", "open", "dchen-dev", "deps/pgx-backport", "The same update for the release branch.", "", 12, 12, 2, None),
    (WEB, 98, "Make the sidebar focusable", "open", "lindq", "sidebar-focus", "Fixes #88", "sokafor", 73, 20, 5, "visual-regression"),
    (WEB, 100, "Keep table headers on paste", "open", "rsantos", "paste-thead", "Fixes #95", "", 205, 61, 9, None),
    (APP, 50, "Make the sync queue idempotent", "open", "sokafor", "sync-idempotent", "Fixes #44", "mkowalski", 318, 140, 11, None),
]
PULLS = {
    (r, n): dict(repo=r, number=n, title=t, state=s, author=a, branch=br, body=b, reviewers=rv.split(), added=ad, deleted=de, files=f, failing=x)
    for r, n, t, s, a, br, b, rv, ad, de, f, x in _PULLS
}


def _missing(path):
    return ToolError(f"GET /{path}: 404 Not Found []")


def _invalid(resource, name, value):
    return ToolError(f"422 Validation Failed [{{Resource:{resource} Field:{name} Code:invalid Value:{value}}}]")


def _repo(owner, repo):
    if owner.lower() != ORG or repo.lower() not in REPOS:
        raise _missing(f"repos/{owner}/{repo}")
    return repo.lower()


def _find(table, owner, repo, number):
    if (key := (_repo(owner, repo), number)) not in table:
        raise _missing(f"repos/{owner}/{repo}/{'pulls' if table is PULLS else 'issues'}/{number}")
    return table[key]


def _user(login):
    return {"login": login, "id": 48100 + 37 * list(USERS).index(login)}


def _profile(login):
    return _user(login) | {"type": "User", "name": USERS[login][0], "location": USERS[login][1], "html_url": f"https://git.example/{login}"}


def _known(values, among, name):
    for value in values:
        if value.lower() not in among:
            raise _invalid("Issue", name, value)
    return list(dict.fromkeys(value.lower() for value in values))


def _issue(i):
    m = i["milestone"]
    return {
        "id": 2710000 + i["number"] * 13, "number": i["number"], "title": i["title"], "state": i["state"], "state_reason": i["reason"],
        "user": _user(i["author"]), "labels": [{"name": name} for name in i["labels"]], "assignees": [_user(a) for a in i["assignees"]],
        "milestone": m and {"number": m, "title": MILESTONES[i["repo"]][m][0]}, "comments": len(COMMENTS.get((i["repo"], i["number"]), [])),
        "reactions": {"+1": i["votes"]}, "created_at": i["created"], "body": i["body"],
        "html_url": f"https://git.example/{ORG}/{i['repo']}/issues/{i['number']}",
    }


def _pull(p):
    return {
        "number": p["number"], "title": p["title"], "state": "open" if p["state"] == "open" else "closed", "merged": p["state"] == "merged",
        "user": _user(p["author"]), "body": p["body"], "head": {"ref": p["branch"]},
        "base": {"ref": "release/2.3" if "backport" in p["branch"] else "main"}, "requested_reviewers": [_user(r) for r in p["reviewers"]],
        "html_url": f"https://git.example/{ORG}/{p['repo']}/pull/{p['number']}",
    }


def _has_words(words, content):
    said = re.findall(r"\w+", content.lower())
    stems = [re.sub(r"(?<=\w{3})(ing|ed|es|s|e)$", "", w) for w in re.findall(r"\w+", words.lower())]
    return all(any(w.startswith(stem) for w in said) for stem in stems)


def _page(rows, page, per_page):
    return rows[(page - 1) * per_page : page * per_page], page * per_page < len(rows)


def _apply(issue, given):
    new = {key: given[key] for key in ("title", "body", "state") if key in given}
    if "labels" in given:
        new["labels"] = _known(given["labels"], LABELS, "labels")
    if "assignees" in given:
        new["assignees"] = _known(given["assignees"], USERS, "assignees")
    if "milestoneNumber" in given:
        if given["milestoneNumber"] not in MILESTONES[issue["repo"]]:
            raise _invalid("Issue", "milestone", given["milestoneNumber"])
        new["milestone"] = given["milestoneNumber"]
    if "state" in given:
        new["reason"] = given.get("stateReason", "completed") if given["state"] == "closed" else "reopened"
    issue.update(new)
    return _issue(issue)


AT = {"owner": text("Account or organization that owns the repository"), "repo": text("Name of the repository")}
NUMBER, PULL = field("integer", "Number of the issue"), field("integer", "Number of the pull request")
PAGES = {"page": field("integer", "Page of results (min 1)", minimum=1), "perPage": field("integer", "Results on a page (default 5, max 100)", minimum=1, maximum=100)}
FIELDS = {"title": text(), "body": text("Markdown"), "labels": texts("Label names"), "assignees": texts("Logins"), "milestoneNumber": field("integer", "The milestone's number, not its title")}


@api("Profile of the signed-in user. Use it when a request says me or my.", "", True)
def get_me():
    return _profile(ME) | {"organizations": [ORG]}


@api("List the repositories that the signed-in user can access.", "", True)
def list_repositories():
    return [
        {"name": name, "full_name": f"{ORG}/{name}", "owner": {"login": ORG, "type": "Organization"}, "description": about,
         "language": language, "stargazers_count": stars, "default_branch": "main", "private": False}
        for name, (about, language, stars) in REPOS.items()
    ]


@api("Find users by real name or login.", "query", True, query=text("Search terms"))
def search_users(query):
    found = [_profile(u) for u in USERS if _has_words(re.sub(r"\b(in|type|org):\S+|\w+:", "", query), f"{u} {USERS[u][0]}")]
    return {"total_count": len(found), "incomplete_results": False, "items": found}


@api("List a repository's issues, newest first. Check pageInfo for further pages.", "owner repo", True, **AT,
     filter=obj("Conditions, all of which must hold", state=text("Default: OPEN", "OPEN CLOSED ALL"), labels=texts("Label names"),
                assignee=text("A login, or none"), milestoneNumber=field("integer", "")),
     orderBy=obj("", "field", field=text("", "CREATED_AT COMMENTS REACTIONS"), direction=text("", "ASC DESC")), **PAGES)
def list_issues(owner, repo, filter=None, orderBy=None, page=1, perPage=5):
    repo, f, order = _repo(owner, repo), filter or {}, orderBy or {}
    rows = [
        _issue(i) for i in ISSUES.values()
        if i["repo"] == repo and f.get("state", "OPEN").lower() in ("all", i["state"])
        and all(name.lower() in i["labels"] for name in f.get("labels", []))
        and (not f.get("assignee") or f["assignee"].lower() in (i["assignees"] or ["none"]))
        and f.get("milestoneNumber", i["milestone"]) == i["milestone"]
    ]
    key = order.get("field", "CREATED_AT").lower()
    rows.sort(key=lambda i: i[key]["+1"] if key == "reactions" else i[key], reverse=order.get("direction") != "ASC")
    shown, more = _page(rows, page, perPage)
    return {"issues": shown, "totalCount": len(rows), "pageInfo": {"page": page, "hasNextPage": more}}


@api("Search issues in every repository. All words must occur in the title or body. Qualifiers: repo:OWNER/NAME, is:open, is:closed, "
     "label:NAME, author:LOGIN, assignee:LOGIN, milestone:TITLE, no:assignee. Pull requests are not included.", "query", True,
     query=text("Words and qualifiers"), **PAGES)
def search_issues(query, page=1, perPage=5):
    rows, pattern = list(ISSUES.values()), r'(-?)(\w+):("[^"]*"|\S+)'
    for minus, key, value in re.findall(pattern, query.lower()):
        value = value.strip("\"'").replace("@me", ME)
        if key in ("in", "sort"):
            continue

        def values(i):
            have = {
                "repo": [f"{ORG}/{i['repo']}", i["repo"]], "org": [ORG], "user": [ORG], "is": ["issue", i["state"]], "type": ["issue"],
                "state": [i["state"]], "label": i["labels"], "author": [i["author"]], "assignee": i["assignees"],
                "milestone": [MILESTONES[i["repo"]][i["milestone"]][0].lower()] if i["milestone"] else [],
                "no": [name for name, held in (("assignee", i["assignees"]), ("milestone", i["milestone"])) if not held],
            }
            if key not in have:
                raise _invalid("Search", "q", f"{key}:")
            return have[key]

        rows = [i for i in rows if (value in values(i)) != bool(minus)]
    words = re.sub(pattern, "", query)
    rows = [i for i in rows if _has_words(words, f"{i['title']} {i['body']} {i['repo']} {' '.join(i['labels'])} issue")]
    return {"total_count": len(rows), "incomplete_results": False, "items": [_issue(i) for i in _page(rows, page, perPage)[0]]}


@api("Read one issue of a repository.", "owner repo issueNumber", True, **AT, issueNumber=NUMBER)
def get_issue(owner, repo, issueNumber):
    return _issue(_find(ISSUES, owner, repo, issueNumber))


@api("Read the comments on an issue, oldest first.", "owner repo issueNumber", True, **AT, issueNumber=NUMBER)
def get_issue_comments(owner, repo, issueNumber):
    key = (_find(ISSUES, owner, repo, issueNumber)["repo"], issueNumber)
    return [
        {"id": 9100000 + issueNumber * 10 + n, "user": _user(who), "created_at": f"2026-{day}T14:20:00Z", "author_association": "MEMBER", "body": body}
        for n, (who, day, body) in enumerate(COMMENTS.get(key, []))
    ]


@api("List the labels of a repository.", "owner repo", True, **AT)
def list_labels(owner, repo):
    _repo(owner, repo)
    return {"labels": [{"name": name, "description": about} for name, about in LABELS.items()], "totalCount": len(LABELS)}


@api("List the milestones of a repository, with due dates and progress.", "owner repo", True, **AT)
def list_milestones(owner, repo):
    repo = _repo(owner, repo)

    def count(number, state):
        return sum((i["repo"], i["milestone"], i["state"]) == (repo, number, state) for i in ISSUES.values())

    return [
        {"number": n, "title": title, "state": state, "due_on": f"{due}T08:00:00Z", "open_issues": count(n, "open"), "closed_issues": count(n, "closed")}
        for n, (title, state, due) in MILESTONES[repo].items()
    ]


@api("List the pull requests of a repository.", "owner repo", True, **AT, state=text("Default: open", "open closed all"), **PAGES)
def list_pull_requests(owner, repo, state="open", page=1, perPage=5):
    repo = _repo(owner, repo)
    rows = [_pull(p) for p in reversed(PULLS.values()) if p["repo"] == repo]
    return _page([p for p in rows if state in ("all", p["state"])], page, perPage)[0]


@api("Read one pull request, with the size of its diff and its check runs.", "owner repo pullNumber", True, **AT, pullNumber=PULL)
def get_pull_request(owner, repo, pullNumber):
    p = _find(PULLS, owner, repo, pullNumber)
    checks = ["lint", "unit", {API: "integration-postgres", WEB: "visual-regression", APP: "emulator"}[p["repo"]]]
    return _pull(p) | {
        "additions": p["added"], "deletions": p["deleted"], "changed_files": p["files"], "mergeable_state": "blocked" if p["failing"] else "clean",
        "check_runs": [{"name": c, "status": "completed", "conclusion": "failure" if c == p["failing"] else "success"} for c in checks],
    }


@api("Open a new issue in a repository.", "owner repo input", **AT, input=obj("The new issue", "title", **FIELDS))
def create_issue(owner, repo, input):
    repo = _repo(owner, repo)
    number = 1 + max(n for r, n in [*ISSUES, *PULLS] if r == repo)
    issue = dict(repo=repo, number=number, state="open", author=ME, assignees=[], labels=[], milestone=None, created=NOW, votes=0, body="", reason=None)
    shown = _apply(issue, input)
    ISSUES[repo, number] = issue
    return shown


@api("Change an issue. Fields left out stay as they are; labels and assignees replace the whole present list.", "owner repo issueNumber input",
     **AT, issueNumber=NUMBER,
     input=obj("Fields to change", **FIELDS, state=text("", "open closed"), stateReason=text("Only when closing", "completed not_planned duplicate")))
def update_issue(owner, repo, issueNumber, input):
    if not input:
        raise _invalid("Issue", "input", "{}")
    return _apply(_find(ISSUES, owner, repo, issueNumber), input)


@api("Post a comment on an issue.", "owner repo issueNumber body", **AT, issueNumber=NUMBER, body=text("Text of the comment"))
def add_issue_comment(owner, repo, issueNumber, body):
    issue = _find(ISSUES, owner, repo, issueNumber)
    COMMENTS.setdefault((issue["repo"], issueNumber), []).append((ME, NOW[5:10], body))
    return {"id": 9100009 + issueNumber * 10, "user": _user(ME), "body": body, "created_at": NOW, "issue_url": _issue(issue)["html_url"]}


@api("Ask users to review a pull request. Earlier requests are kept.", "owner repo pullNumber reviewers", **AT, pullNumber=PULL, reviewers=texts("Logins"))
def request_reviewers(owner, repo, pullNumber, reviewers):
    p = _find(PULLS, owner, repo, pullNumber)
    if not reviewers or any(r.lower() not in USERS or r.lower() == p["author"] for r in reviewers):
        raise ToolError("422 A reviewer must be a collaborator on the repository, and not the author []")
    p["reviewers"] = list(dict.fromkeys(p["reviewers"] + [r.lower() for r in reviewers]))
    return _pull(p)


@api("Merge a pull request into its base branch.", "owner repo pullNumber", **AT, pullNumber=PULL,
     mergeMethod=text("", "merge squash rebase", default="merge"), commitTitle=text("Title of the merge commit"))
def merge_pull_request(owner, repo, pullNumber, mergeMethod="merge", commitTitle=None):
    p = _find(PULLS, owner, repo, pullNumber)
    if p["state"] != "open" or p["failing"]:
        raise ToolError(f"PUT /repos/{owner}/{repo}/pulls/{pullNumber}/merge: 405 Not mergeable []")
    p["state"] = "merged"
    return {"sha": f"7be41c9a0d52f3{pullNumber:04x}", "merged": True, "message": "Merged"}
