import subprocess

from tests.services import program


def certificate(folder):
    """A self-signed one for the name `localhost`, and its key."""
    public, key = folder / "certificate.pem", folder / "key.pem"
    command = [program("openssl"), "req", "-x509", "-nodes", "-days", "1", "-subj", "/CN=localhost"]
    command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-keyout", key]
    command += ["-addext", "subjectAltName=DNS:localhost", "-out", public]
    subprocess.run(command, check=True, capture_output=True)
    return public, key
