"""A proxy before the real registry, for what that one lacks: outages, passwords, TLS, GUIDs and contexts."""

import base64
import http.server
import json
import ssl
import subprocess
import threading
import uuid

import httpx


class Gateway(http.server.ThreadingHTTPServer):
    """While `trouble` is set, it is the status of every answer; 0 hangs up. A schema's GUID is its id."""

    def __init__(self, target, login=None, tls_folder=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target = httpx.Client(base_url=target, trust_env=False, verify=False, timeout=60)
        self.authorization = login and f"Basic {base64.b64encode(login.encode()).decode()}"
        self.trouble = None
        self.answers = {}  # in place of the registry's, by the path and the subject that is asked for
        self.url = f"http{'s' if tls_folder else ''}://127.0.0.1:{self.server_port}"
        if tls_folder:
            key, self.certificate = tls_folder / "key.pem", tls_folder / "certificate.pem"
            request = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
            command = ["openssl", *request.split(), "-keyout", key, "-out", self.certificate]
            subprocess.run(command, check=True, capture_output=True)
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(self.certificate, key)
            self.socket = context.wrap_socket(self.socket, server_side=True)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05]).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()
        self.target.close()


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        gateway = self.server
        if gateway.trouble == 0:
            return
        url = httpx.URL(self.path)
        if own := gateway.answers.get((url.path, url.params.get("subject"))):
            status, body = 200, json.dumps(own).encode()
        elif gateway.trouble:
            status, body = gateway.trouble, b"<html>nothing here</html>"
        elif self.headers["Authorization"] != gateway.authorization:
            status, body = 401, str(self.headers).encode()
        else:
            _, by_guid, guid = self.path.partition("/schemas/guids/")
            answer = gateway.target.get(f"/schemas/ids/{uuid.UUID(guid[:36]).int}" if by_guid else self.path)
            status, body = answer.status_code, answer.content
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass
