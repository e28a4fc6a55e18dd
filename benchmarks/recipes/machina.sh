#!/bin/bash
# django-machina (PyPI, SQLite): a forum with 3 boards, 45 topics at 10 to a page, and 4 members. Guests may read and
# reply. Topic 1 has 25 posts on 3 pages. DIR/items.json lists the wanted pages and their words.
#   machina.sh DIR PORT    serves in the foreground; log: DIR/access.log; Ctrl-C or kill stops it.
set -euo pipefail
mkdir -p "$1"; cd "$1"; D=$PWD; PORT=$2
[ -x venv/bin/django-admin ] || { python3 -m venv venv; venv/bin/pip -q install --no-compile 'django-machina==1.3.*' 'django==4.2.*' 'setuptools<80'; }
export PYTHONPATH=$D DJANGO_SETTINGS_MODULE=settings
cat >settings.py <<'PY'
import os
from machina import MACHINA_MAIN_STATIC_DIR, MACHINA_MAIN_TEMPLATE_DIR
D = os.path.dirname(__file__); SECRET_KEY = "test"; ALLOWED_HOSTS = ["127.0.0.1"]; ROOT_URLCONF = "urls"; USE_TZ = True; LOGIN_URL = "/admin/login/"
INSTALLED_APPS = [f"django.contrib.{n}" for n in "admin auth contenttypes sessions messages staticfiles".split()] + ["mptt", "haystack", "widget_tweaks", "machina"] + [f"machina.apps.{n}" for n in
    "forum forum_conversation forum_conversation.forum_attachments forum_conversation.forum_polls forum_feeds forum_moderation forum_search forum_tracking forum_member forum_permission".split()]
MIDDLEWARE = ["django.contrib.sessions.middleware.SessionMiddleware", "django.middleware.common.CommonMiddleware", "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware", "django.contrib.messages.middleware.MessageMiddleware", "machina.apps.forum_permission.middleware.ForumPermissionMiddleware"]
TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates", "DIRS": [MACHINA_MAIN_TEMPLATE_DIR], "APP_DIRS": True, "OPTIONS": {"context_processors": [
    "django.template.context_processors.request", "django.contrib.auth.context_processors.auth", "django.contrib.messages.context_processors.messages", "machina.core.context_processors.metadata"]}}]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": D + "/db.sqlite3"}}
CACHES = {name: {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"} for name in ("default", "machina_attachments")}
HAYSTACK_CONNECTIONS = {"default": {"ENGINE": "haystack.backends.simple_backend.SimpleEngine"}}
STATIC_URL = "/static/"; STATICFILES_DIRS = [MACHINA_MAIN_STATIC_DIR]; MACHINA_FORUM_TOPICS_NUMBER_PER_PAGE = MACHINA_TOPIC_POSTS_NUMBER_PER_PAGE = 10
PY
cat >urls.py <<'PY'
from django.contrib import admin
from django.urls import include, path
urlpatterns = [path("admin/", admin.site.urls), path("", include("machina.urls"))]
PY
if [ ! -e filled ]; then
  venv/bin/django-admin migrate -v0 --skip-checks
  venv/bin/python - <<'PY'
import django, itertools, json, re; django.setup()
from pydoc_data.topics import topics   # real prose, from the standard library
from django.contrib.auth.models import AnonymousUser, User
from machina.apps.forum.models import Forum
from machina.apps.forum_conversation.models import Post, Topic
from machina.apps.forum_permission.shortcuts import assign_perm
prose = iter(dict.fromkeys(" ".join(x.split()) for k in sorted(topics) for x in topics[k].split("\n\n") if x[:1].isalpha() and 100 < len(x) < 500 and not re.search("[=*-]{4}|[<#@]", x)))
words = ("".join(w) + "x" for w in itertools.product(["zu", "qo", "vy", "ju", "xe", "ko", "wi"], repeat=3))
users = [User.objects.create(username=n) for n in ("ann", "bob", "cy", "dee")]; items = {}
boards = [Forum.objects.create(name=n, type=Forum.FORUM_POST) for n in ("Announcements", "Help", "Ideas")]
for right in ("can_see_forum", "can_read_forum", "can_start_new_topics", "can_reply_to_topics"): assign_perm(right, AnonymousUser())
for i in range(1, 46):
    board, subject = boards[i % 3], " ".join(next(prose).split()[:6]); mine = [next(words) for _ in range(25 if i == 1 else 1 + i % 4)]
    topic = Topic.objects.create(forum=board, poster=users[i % 4], subject=subject, type=Topic.TOPIC_POST, status=Topic.TOPIC_UNLOCKED)
    for n, word in enumerate(mine): Post.objects.create(topic=topic, poster=users[(i + n) % 4], subject=subject, content=f"Same here, {word}." if n % 3 == 2 else f"{next(prose)} {word}")
    target = f"/forum/{board.slug}-{board.pk}/topic/{topic.slug}-{topic.pk}/"
    for n in range(0, len(mine), 10): items[target + f"?page={n // 10 + 1}" * (n > 0)] = {"kind": "topic", "words": mine[n:n + 1], "replies": mine[n + 1:n + 10]}
json.dump(items, open("items.json", "w"), indent=1)
PY
  touch filled
fi
echo "serving http://127.0.0.1:$PORT/"; exec venv/bin/django-admin runserver --noreload --insecure --skip-checks "127.0.0.1:$PORT" >>access.log 2>&1
