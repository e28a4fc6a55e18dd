#!/bin/bash
# Trac (PyPI, SQLite): 40 tickets with comments in 2 milestones and 3 components (8 closed), and 10 wiki pages with
# 3 versions each. Trac's own manual is taken out of the wiki. DIR/items.json lists the wanted pages and their words.
#   trac.sh DIR PORT    serves in the foreground; log: DIR/access.log; Ctrl-C or kill stops it.
set -euo pipefail
mkdir -p "$1"; cd "$1"; D=$PWD; PORT=$2
[ -x venv/bin/tracd ] || { python3 -m venv venv; venv/bin/pip -q install --no-compile 'trac==1.6' 'setuptools<80'; }
if [ ! -e filled ]; then
  venv/bin/trac-admin env initenv "Acme Tracker" sqlite:db/trac.db >install.log
  venv/bin/python - <<'PY'
import itertools, json, re
from pydoc_data.topics import topics   # real prose, from the standard library
from trac.env import Environment
from trac.ticket.model import Ticket
from trac.wiki.model import WikiPage
prose = iter(dict.fromkeys(" ".join(x.split()) for k in sorted(topics) for x in topics[k].split("\n\n") if x[:1].isalpha() and 100 < len(x) < 500 and not re.search(r"[=*-]{4}|[<#@\[{]|[a-z][A-Z]", x)))
words = ("".join(w) + "x" for w in itertools.product(["zu", "qo", "vy", "ju", "xe", "ko", "wi"], repeat=3))
env = Environment("env"); env.db_transaction("DELETE FROM wiki"); items = {}
names = "Install Upgrade Backup Releases Style Testing Security Plugins Support Glossary".split()
def save(name, text):
    page = WikiPage(env, name); page.text = text; page.save("acme", "Revised")
for name in names:
    word, text = next(words), f"= {name} =\n"
    for version in range(3): text += f"\n{next(prose)} {word if version == 2 else ''}\n"; save(name, text)
    items[f"/wiki/{name}"] = {"kind": "wiki", "words": [word]}
save("WikiStart", f"= Acme =\n{next(prose)}\n\n" + "\n".join(f" * [wiki:{name}]" for name in names))
for i in range(1, 41):
    mine = [next(words) for _ in range(1 + i % 4)]; ticket = Ticket(env)
    ticket.populate({"summary": " ".join(next(prose).split()[:6]), "description": f"{next(prose)} {mine[0]}", "reporter": ("ann", "bob")[i % 2], "owner": "acme", "status": "new",
        "milestone": f"milestone{1 + i % 2}", "component": f"component{1 + i % 3 % 2}", "type": ("defect", "task")[i % 3 == 0], "priority": ("major", "minor")[i % 4 == 0]}); ticket.insert()
    for word in mine[1:]: ticket.save_changes("bob", f"{next(prose)} {word}")
    if i % 5 == 0: ticket["status"], ticket["resolution"] = "closed", "fixed"; ticket.save_changes("acme", "Done.")
    items[f"/ticket/{i}"] = {"kind": "ticket", "words": mine[:1], "replies": mine[1:]}
json.dump(items, open("items.json", "w"), indent=1)
PY
  touch filled
fi
echo "serving http://127.0.0.1:$PORT/"; exec venv/bin/tracd -s -b 127.0.0.1 -p "$PORT" env >>access.log 2>&1
