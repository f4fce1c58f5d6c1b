"""As much of the Hugging Face Hub as pushing and loading need, on loopback."""

import base64
import contextlib
import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import yaml

TOKEN = "hf_mocktokenthatmaywrite"
USER = "someone"


def commit_of(files):
    return hashlib.sha1(b"".join(name.encode() + content for name, content in sorted(files.items()))).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        hub, path = self.server, urlsplit(self.path).path
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self.reply({"error": "Invalid credentials"}, 401)
        if path == "/api/validate-yaml":
            yaml.safe_load(json.loads(body)["content"].split("---")[1])
            return self.reply({"errors": [], "warnings": []})
        if path == "/api/repos/create":
            asked = json.loads(body)
            if (owner := asked.get("organization") or USER) != USER:
                return self.reply({"error": f"You have no rights under {owner}"}, 403)
            name = "spaces/" * (asked.get("type") == "space") + f"{owner}/{asked['name']}"
            hub.created.setdefault(name, asked)
            hub.repos.setdefault(name, {})
            return self.reply({"url": f"{hub.url}/{name}"})
        name, action = self.repo(path)
        if action == "preupload":
            files = json.loads(body)["files"]
            return self.reply({"files": [own | {"uploadMode": "regular", "shouldIgnore": False} for own in files]})
        if hub.is_full:
            return self.reply({"error": "Storage limit reached"}, 403)
        for line in map(json.loads, body.splitlines()):
            if line["key"] == "file":
                hub.repos[name][line["value"]["path"]] = base64.b64decode(line["value"]["content"])
            elif line["key"] == "deletedFile":
                del hub.repos[name][line["value"]["path"]]
        commit = commit_of(hub.repos[name])
        return self.reply({"commitUrl": f"{hub.url}/{name}/commit/{commit}", "commitOid": commit})

    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        wanted = re.fullmatch(r"/(.+?)/resolve/[^/]+/(.+)", path)
        name, action = (wanted[1], None) if wanted else self.repo(path)
        if (files := self.server.repos.get(name)) is None:
            return self.reply({"error": "Repository not found"}, 404, {"X-Error-Code": "RepoNotFound"})
        headers = {"X-Repo-Commit": commit_of(files)}
        if wanted and wanted[2] in files:
            content = files[wanted[2]]
            return self.reply(content, 200, headers | {"ETag": f'"{hashlib.sha1(content).hexdigest()}"'})
        if wanted or re.search(r"/tree/[^/]+/.", path):
            return self.reply({"error": "Entry not found"}, 404, headers | {"X-Error-Code": "EntryNotFound"})
        if action == "tree":
            return self.reply([{"type": "file", "path": own, "size": len(files[own]), "oid": "0"} for own in files])
        return self.reply({"id": name, "sha": commit_of(files), "siblings": [{"rfilename": own} for own in files]})

    do_HEAD = do_GET

    def repo(self, path):
        parts = re.match(r"/api/(models|spaces)/([^/]+/[^/]+)/?([^/]*)", path)
        return ("spaces/" * (parts[1] == "spaces") + parts[2], parts[3]) if parts else (None, None)

    def reply(self, content, status=200, headers=None):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), "Content-Type": "application/json", **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def mock_hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as hub:
        hub.url, hub.repos, hub.created, hub.is_full = f"http://127.0.0.1:{hub.server_port}", {}, {}, False
        threading.Thread(target=hub.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield hub
        finally:
            hub.shutdown()
