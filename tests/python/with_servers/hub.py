"""A server with the Hugging Face Hub's API for data sets, and another that it redirects to."""

import hashlib
import json
import re
from urllib.parse import parse_qs, unquote, urlsplit

from relay import Relay

REPOSITORY = "datasets/owner/name"
TOKEN = "hf_SECRET"
PAGE = 3


class Hub(Relay):
    def __init__(self):
        super().__init__(treat=self.answer)
        self.store = Relay(treat=self.serve_bytes, host="127.0.0.2")
        self.commits, self.branches = {}, {}
        self.signature = 0  # Links with another one have expired.

    def __exit__(self, *exception):
        self.store.__exit__(*exception)
        super().__exit__(*exception)

    def push(self, files, branch="main"):
        commit = hashlib.sha1(str(len(self.commits)).encode()).hexdigest()
        self.commits[commit], self.branches[branch] = files, commit
        return commit

    def answer(self, request):
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            return request.answer(401, headers={"X-Error-Code": "GatedRepo"})
        url = urlsplit(request.path)
        found = re.fullmatch(
            rf"(?:/api)?/{REPOSITORY}/(revision|tree|resolve)/([^/]+)/?(.*)", url.path
        )
        kind, revision, path = map(unquote, found.groups()) if found else ("", "", "")
        if (commit := self.branches.get(revision, revision)) not in self.commits:
            return request.answer(404, headers={"X-Error-Code": "RevisionNotFound"})
        if kind == "revision":
            return request.answer(200, json.dumps({"sha": commit}))
        if kind == "tree":
            return self.list(request, self.commits[commit], path, parse_qs(url.query))
        if path not in self.commits[commit]:
            return request.answer(404, headers={"X-Error-Code": "EntryNotFound"})
        location = f"{self.store.url}/{commit}/{found[3]}?signature={self.signature}"
        return request.answer(302, headers={"Location": location, "X-Repo-Commit": commit})

    def list(self, request, files, folder, query):
        prefix, entries = f"{folder}/" if folder else "", {}
        for path, content in sorted(files.items()):
            parts = path.removeprefix(prefix).split("/") if path.startswith(prefix) else []
            for depth in range(
                1, len(parts) + 1 if query["recursive"] == ["true"] else min(len(parts), 1) + 1
            ):
                name, is_file = prefix + "/".join(parts[:depth]), depth == len(parts)
                entries[name] = {
                    "type": "file" if is_file else "directory",
                    "path": name,
                    "size": len(content) * is_file,
                    "oid": hashlib.sha1(content[:999]).hexdigest(),
                }
        if not entries:
            return request.answer(404, headers={"X-Error-Code": "EntryNotFound"})
        start = int(query.get("cursor", [0])[0])
        link = (
            f'<{self.url}{request.path.partition("&cursor")[0]}&cursor={start + PAGE}>; rel="next"'
        )
        page = json.dumps([*entries.values()][start : start + PAGE])
        return request.answer(200, page, {"Link": link if start + PAGE < len(entries) else None})

    def serve_bytes(self, request):
        url = urlsplit(request.path)
        if url.query != f"signature={self.signature}":
            return request.answer(403)
        commit, path = unquote(url.path)[1:].split("/", 1)
        content = self.commits[commit][path]
        first, last = map(int, re.findall(r"\d+", request.headers["Range"]))
        body = content[first : last + 1]
        told = f"bytes {first}-{first + len(body) - 1}/{len(content)}"
        return request.answer(206, body, {"Content-Range": told})
