DEFAULT_HOST = 'localhost'


def parse_port(text):
    port = int(text.strip())
    return port


def format_address(host, port):
    """Return host:port, falling back to the default host."""
    return '%s:%d' % (host or DEFAULT_HOST, port)
