"""A throwaway nginx that ends TLS: with the shipped configuration, and with nothing but proxy_pass."""

import re
from pathlib import Path

from tests.support.ports import free_port
from tests.support.services import Service, program

SAMPLE = Path(__file__).parents[2] / "docs/deploy/nginx.conf"

CONFIGURATION = """
daemon off; master_process off; pid nginx.pid;
events {{}}
http {{
    access_log off;
    {temporary_folders}
    gzip on; gzip_types *; gzip_proxied any; gzip_min_length 0;
    {sample}
    server {{
        listen 127.0.0.1:{bare_port} ssl;
        ssl_certificate fullchain.pem; ssl_certificate_key privkey.pem;
        location / {{ proxy_pass {upstream}; {bare_options} }}
    }}
}}
"""


class Nginx(Service):
    def __init__(self, upstream_port=None, bare_options=""):
        super().__init__()
        self.upstream_port, self._bare_port = upstream_port or free_port(), free_port()
        self._bare_options = bare_options
        self.url, self.bare_url = (f"https://localhost:{port}" for port in (self.port, self._bare_port))
        self.certificate = f"{self.folder}/fullchain.pem"

    def command(self):
        nginx = program("nginx")
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
        files = "-addext subjectAltName=DNS:localhost -keyout privkey.pem -out fullchain.pem"
        assert self.run(program("openssl"), *request.split(), *files.split()).wait() == 0
        upstream = f"http://127.0.0.1:{self.upstream_port}"
        sample = (
            re.sub(r"/etc/letsencrypt/\S+/", "", SAMPLE.read_text())
            .replace("listen 80;", f"listen 127.0.0.1:{free_port()};")
            .replace("listen 443 ", f"listen 127.0.0.1:{self.port} ")
            .replace("http://127.0.0.1:8000", upstream)
        )
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        Path(self.folder, "nginx.conf").write_text(
            CONFIGURATION.format(
                temporary_folders="".join(f"{kind}_temp_path {kind};" for kind in kinds),
                sample=sample,
                bare_port=self._bare_port,
                bare_options=self._bare_options,
                upstream=upstream,
            )
        )
        return [nginx, "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]
