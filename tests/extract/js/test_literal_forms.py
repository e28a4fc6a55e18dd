"""What is read from a script at https://s.test/js/app.js, which the page https://s.test/shop/ loads."""

from urllib.parse import unquote

import pytest

from crawlproject.extract.js.literals import LiteralFinder
from crawlproject.model import Script

ORIGIN = "https://s.test"


def found(source):
    links = LiteralFinder().find([Script(source, f"{ORIGIN}/js/app.js", f"{ORIGIN}/shop/")])
    described = ((link.role.name, link.method, unquote(link.url.removeprefix(ORIGIN))) for link in links)
    return "; ".join(sorted(" ".join(filter(None, parts)) for parts in described))


READS = {
    "fetch('/a')": "PAGE GET /a",
    "window.fetch ( 'list' )": "PAGE GET /shop/list",
    "fetch('/a', {headers: {}})": "PAGE GET /a",
    "fetch('/a', {method: 'head'})": "PAGE HEAD /a",
    "fetch(new Request('data'))": "PAGE GET /shop/data",
    "fetch('?page=2')": "PAGE GET /shop/?page=2",
    "(0, n.fetch)('/a')": "PAGE GET /a",
    "x.open('GET', 'data/e.json', true)": "PAGE GET /shop/data/e.json",
    "$.ajax({url: 'search.php?q=1'})": "PAGE GET /shop/search.php?q=1",
    "$.ajax({'url': 'list', dataType: 'json'})": "PAGE GET /shop/list",
    "$.get('list', f); $.getJSON('more')": "PAGE GET /shop/list; PAGE GET /shop/more",
    "(function ($) { $.get('list') })(jQuery)": "PAGE GET /shop/list",
    "$('#a').load('part.html')": "PAGE GET /shop/part.html",
    "axios.get(`/a`); axios('b'); axios({url: 'c'})": "PAGE GET /a; PAGE GET /shop/b; PAGE GET /shop/c",
    "this.http.get('api/heroes')": "PAGE GET /shop/api/heroes",
    "t.Z.get('/api/a')": "PAGE GET /api/a",
    "const api = axios.create({baseURL: '/v1'}); api.get('users'); api.get('/b')": "PAGE GET /v1/b; PAGE GET /v1/users",
    "axios.defaults.baseURL = 'https://api.test/'; axios.get('/a')": "PAGE GET https://api.test/a",
    "location = 'a'; window.location.href = 'b'": "PAGE /shop/a; PAGE /shop/b",
    "location.assign('a'); location.replace('b')": "PAGE /shop/a; PAGE /shop/b",
    "window.open('c', '_blank')": "PAGE /shop/c",
    "location.href='/t'; return false": "PAGE /t",
    "this.$router.push('/cart')": "PAGE /cart",
    "iframe.src = 'embed'": "PAGE /shop/embed",
    "function get(u) { return fetch('/api' + u) } get('/a')": "PAGE GET /api/a; TEMPLATE GET /api{u}",
    "s.replace(/'/g, ''); fetch('/a')": "PAGE GET /a",
    "let = = ;\nfetch('/a');": "PAGE GET /a",
    "<!--\nfetch('/é')\n//-->": "PAGE GET /é",
}

FOLDED = {
    r'fetch("\/api\u002f\x63\u{64}")': "PAGE GET /api/cd",
    'fetch("/api" + ("/v" + 2))': "PAGE GET /api/v2",
    'const B = "/api/v2"; fetch(B + "/users")': "PAGE GET /api/v2/users",
    'function f() { fetch(`${U}/1`) } var B = "/api", U = B + "/users"': "PAGE GET /api/users/1",
    'const B = "/api"; n.d(t, {x: () => B}); fetch(B + "/a")': "PAGE GET /api/a",
    'const U = "/users"; load(U); load(U + "/1")': "GUESS /users; GUESS /users/1",
    'const V = "v3"; fetch(`/api/${V}/items`)': "PAGE GET /api/v3/items",
    'var B = "/api"; fetch("".concat(B, "/a").concat("/b"))': "PAGE GET /api/a/b",
    'fetch(["/api", "a"].join("/"))': "PAGE GET /api/a",
    'const C = Object.freeze({api: {at: "/api"}}); fetch(C.api.at + "/a")': "PAGE GET /api/a",
    'window.API = "/api"; fetch(API + "/a")': "PAGE GET /api/a",
    'class A { at = "/a"; f() { fetch(this.at + "/1") } } class B { at = "/b"; f() { fetch(this.at + "/2") } }':
        "PAGE GET /a/1; PAGE GET /b/2",
    'fetch(all ? "/a" : "/b")': "PAGE GET /a; PAGE GET /b",
    'let u; if (x) u = "/a"; else u = "/b"; fetch(u)': "PAGE GET /a; PAGE GET /b",
    'let u = "/a"; if (q) u += "?q=" + q; fetch(u)': "PAGE GET /a",
    'fetch(location.origin + "/a"); fetch(location.protocol + "//" + location.host + "/b")': "PAGE GET /a; PAGE GET /b",
    'const u = new URL("/a", location.origin); fetch(u.href)': "PAGE GET /a",
    'fetch(new URL("b", "https://api.test/a/x"))': "PAGE GET https://api.test/a/b",
    'const user = id => "/users/" + id; fetch(user(1))': "PAGE GET /users/1; TEMPLATE /users/{id}",
    'function f() { const e = "/a"; fetch(e) } function g() { const e = "/b"; fetch(e + "/c") }':
        "PAGE GET /a; PAGE GET /b/c",
    'const e = "/a"; function f({e}) { fetch(e, {method: "POST"}) } fetch(e)': "PAGE GET /a",
}  # fmt: skip

WRITES = {
    "fetch('/a', {method: 'POST'})": "WRITE POST /a",
    "const o = {method: 'put'}; fetch('/a', o); fetch('/b', {...o})": "WRITE PUT /a; WRITE PUT /b",
    "fetch('/a', Object.assign({}, d, {method: 'PATCH'}))": "WRITE PATCH /a",
    "fetch('/a', {method: old ? 'PUT' : 'GET'})": "WRITE PUT /a",
    "function f(method) { fetch('/a', {method}); x.open(method, '/b') }": "WRITE UNKNOWN /a; WRITE UNKNOWN /b",
    "const o = {}; o.method = 'PUT'; fetch('/a', o)": "WRITE PUT /a",
    "$.ajax({url: '/a', type: verb})": "WRITE UNKNOWN /a",
    "x.open('put', '/a')": "WRITE PUT /a",
    "axios.delete('/a'); $.post('b'); api.patch('/c')": "WRITE DELETE /a; WRITE PATCH /c; WRITE POST /shop/b",
    "$.ajax({type: 'POST', url: '/a'}); $.ajax('/b', {type: 'PUT'})": "WRITE POST /a; WRITE PUT /b",
    "$('#a').load('/a', {id: 1})": "WRITE POST /a",
    "request({url: '/a', method: 'post'}); const r = {path: '/b', method: 'PUT'}": "WRITE POST /a; WRITE PUT /b",
    "const url = '/a'; send({url, method: 'POST'})": "WRITE POST /a",
    "navigator.sendBeacon('/a', data)": "WRITE POST /a",
    "postJSON('/a'); apiDelete('/b'); send('PUT', '/c')": "WRITE DELETE /b; WRITE POST /a; WRITE PUT /c",
    "app.post('/a', (q, r) => {})": "WRITE POST /a",
    "const U = '/a'; axios.post(U)": "WRITE POST /a",
    "const U = '/a'; axios.post(U + '?now=1')": "WRITE POST /a?now=1",
    "const U = '/a'; log(U); axios.post(U)": "WRITE POST /a",
    "const E = {buy: '/buy', list: '/list'}; axios.post(E.buy)": "GUESS /list; WRITE POST /buy",
    "class A { constructor() { this.u = '/a' } f() { this.http.post(this.u) } }": "WRITE POST /a",
    "const at = () => '/a'; axios.post(at())": "WRITE POST /a",
    "function s(u) { fetch(u, {method: 'POST'}) } s('/a')": "WRITE POST /a",
    "function r(u, m) { fetch(u, {method: m}) } function s(u) { r(u, 'PUT') } s('/a')": "WRITE PUT /a",
    "const api = (p, o) => fetch('/v1' + p, o); api('/a', {method: 'PUT'}); api('/b')":
        "GUESS /v1/b; WRITE PUT /v1/a",
    "form.action = '/a'; f.setAttribute('action', '/b')": "WRITE UNKNOWN /a; WRITE UNKNOWN /b",
    """d.innerHTML = '<form method="post" action="/a">'""": "WRITE POST /a",
    "fetch('/a'); fetch('/a', {method: 'POST'})": "PAGE GET /a",
}  # fmt: skip

HOLES = {
    "function f(id) { fetch(`/users/${id}/posts`) }": "TEMPLATE GET /users/{id}/posts",
    "fetch('/users/' + user.id)": "TEMPLATE GET /users/{id}",
    "fetch('/find?q=' + encodeURIComponent(q))": "TEMPLATE GET /find?q={q}",
    "const U = '/users/'; show(U + id)": "TEMPLATE /users/{id}",
    "let u = '/users/'; u += id; fetch(u)": "TEMPLATE GET /users/{}",
    "var u = '/users/'; u = u + id; fetch(u)": "TEMPLATE GET /users/{}",
    "axios.put(base + '/users')": "TEMPLATE PUT /{base}/users",
    "x = ['/users/:id', '/files/*', '/posts/[slug]']": "TEMPLATE /files/*; TEMPLATE /posts/[slug]; TEMPLATE /users/:id",
}

LOADS = {
    'import {a} from "./a.js"; export * from "../b.js"; import "/c"': "SCRIPT /b.js; SCRIPT /c; SCRIPT /js/a.js",
    'import{a}from"./a.js"': "SCRIPT /js/a.js",
    'const m = () => import(/* chunk */ "../f.js")': "SCRIPT /f.js",
    'new Worker(new URL("w.js", import.meta.url))': "SCRIPT /js/w.js",
    'new Worker("w.js"); navigator.serviceWorker.register("/sw.js")': "SCRIPT /shop/w.js; SCRIPT /sw.js",
    'const u = new URL("./a.png", import.meta.url).href': "ASSET /js/a.png",
    'const s = document.createElement("script"); s.src = "lib"': "SCRIPT /shop/lib",
    '$.getScript("b.js")': "SCRIPT /shop/b.js",
    """document.write('<script src="a.js"></' + 'script>')""": "SCRIPT /shop/a.js",
    'img.src = "/pixel?x=1"; x = "/a.woff2"; fetch("/b.png")': "ASSET /a.woff2; ASSET /pixel?x=1; ASSET GET /b.png",
    'new EventSource("/events")': "ASSET /events",
    'n.p = "/"; n.u = e => "js/" + ({7: "admin"}[e] || e) + "." + {7: "3f", 9: "a1"}[e] + ".js"':
        "SCRIPT /js/9.a1.js; SCRIPT /js/admin.3f.js",
    'n.p = "/"; n.u = e => e + ".3f.js"; n.e(7).then(f)': "SCRIPT /7.3f.js",
    'n.p = t + "../"; n.u = function (e) { return e + "." + {7: "3f"}[e] + ".js" }': "SCRIPT /7.3f.js",
    'n.p = "/s/"; function u(e) { return n.p + "js/" + {7: "3f"}[e] + ".js" }': "SCRIPT /s/js/3f.js",
}  # fmt: skip

GUESSES = {
    'const other = "/api/a"; console.log(other)': "GUESS /api/a",
    'const routes = {list: "/items?page=1"}': "GUESS /items?page=1",
    'x = ["/a", "about.html", "data/b.json", "https://o.test/c"]':
        "GUESS /a; GUESS /shop/about.html; GUESS /shop/data/b.json; GUESS https://o.test/c",
    'x = on && "/api/g"; y = "/chat/msg"': "GUESS /api/g; GUESS /chat/msg",
    'load("/a"); getPost("/b")': "GUESS /a; GUESS /b",
    "function f(options) { fetch('/a', options) }": "GUESS /a",
    "app.get('/a', (q, r) => {})": "GUESS /a",
    'x = {href: "/About", url: "./next"}': "GUESS /About; GUESS /shop/next",
    'x = [{path: "/at", component: A, children: [{path: "b", component: B}, {path: ":id", component: C}]}]':
        "GUESS /at; GUESS /at/b; TEMPLATE /at/:id",
    """const P = "/p"; d.innerHTML = `<a class="x" href="${P}/a?b=1&amp;c=2">` + t""": "GUESS /p/a?b=1&c=2",
}  # fmt: skip

NOTHING = [
    "// fetch('/commented')",
    "/* '/a/b' */ x = /a\\/b/g; y = 1 / 2",
    'x = ["application/json", "MM/DD/YYYY", "</div>", "Europe/Paris", "and/or", "/>", "/", "//", "/*", "./", "../"]',
    'x = ["/usr/bin/env", "/dev/null", "/ab+c/gi", "/\\\\d+/", "/month", "/Type", "/script", "/ 2", "/a b", "/12"]',
    'x = "/9j/4AAQSkZJRgABAQAAAQABAAD/2wBDAAYEBQYFBAYGBQYHBwYIChAKCgkJChQODwwQFxQYGBcUFhYaHSUfGhsjHBYW"',
    'x = ["text.html", "string.quoted.html", "package.json", "./data.json", "./src/a.js", "/src/App.tsx"]',
    'import React from "react-dom/client"; require("./a.js"); require("/lib/b")',
    'if (p === "/a" || p.startsWith("/b") || "/c" in t) t["/d"] = p.replace("/e", "/f"); switch (p) { case "/g": }',
    'x = {"/a": 1}; y = "/b".length; throw new Error("/c")',
    'x = dir + "/items"; y = `${dir}/items`; z = "/" + name',
    'const API_BASE = "/api"; x = {baseURL: "/v1", publicPath: "/static/"}; n.p = "/assets/"',
    'cookies.set("a", 1, {path: "/shop/cart", expires: 7})',
    'x = "http://www.w3.org/2000/svg"; y = "https://"; z = "mailto:a@b.test"',
    'fetch("data:text/plain,a"); location.href = "javascript:void(0)"; location.href = "#top"; window.open("")',
    'map.get("name"); map.delete("name"); db.open("notes", 1); function f($) { $.get("summary") }',
    'theme.addModule("keyboard")',
    'function f(location) { location = "start" }',
    'x = {"json-pointer": function () { return "/a/b" }}; y = String.raw`/c`',
    "fetch(url); fetch(a + b); fetch(`${a}/${b}`); fetch()",
]

CASES = {**READS, **FOLDED, **WRITES, **HOLES, **LOADS, **GUESSES, **dict.fromkeys(NOTHING, "")}


@pytest.mark.parametrize(("source", "expected"), CASES.items())
def test_a_script_names_these_urls_and_no_others(source, expected):
    assert found(source) == expected
