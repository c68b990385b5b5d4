from config import load, save

save("settings.json", {})
assert load("settings.json") == {"port": 8080, "timeout": 30}
save("settings.json", {"timeout": 5, "port": 1})
assert load("settings.json") == {"port": 1, "timeout": 5}
