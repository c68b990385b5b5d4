DEFAULT_HOST = 'localhost'


def parse_port(text):
    port = int(text.strip())
    if not 1 <= port <= 65535:
        raise ValueError('port out of range')
    return port


def format_address(host, port):
    """Return host:port, falling back to the default host."""
    return '%s:%d' % (host or DEFAULT_HOST, port)
