import json

DEFAULT_PORT = 8080


def load(path):
    with open(path) as file:
        data = json.load(file)
    return {"port": data.get("port", DEFAULT_PORT), "timeout": data.get("timeout", 30)}


def save(path, settings):
    # Sorted, so that diffs stay small.
    with open(path, "w") as file:
        json.dump(settings, file, sort_keys=True)
