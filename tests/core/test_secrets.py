import pytest

from tenon.core.masks import Masks
from tenon.core.secrets import Secrets, is_secret_variable, secret_values

RANDOM = "q7Rw2LmZ9vTb4XkP1sNc8YhD3fGj6UaE5oWi"


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("postgres://app:{}@db.internal/shop", "s3cr@t"),
        ("redis://:{}@10.0.0.1:6379", "hunter2"),
        ('token = "{}"', f"ghp_{RANDOM}"),
        ("key: {}", f"sk-ant-api03-{RANDOM}"),
        ("id={}", "AKIA" + RANDOM[:16].upper()),
        ("root:{}@tcp(db:3306)/shop", "hunter2"),
        ("https://{}@git.internal/shop.git", RANDOM),
        ("DB_PASSWORD={}", "correct_horse_2024"),
        ("SIGNING_KEY={}", "3f9a1c7e-52b8-4d06-9e1f-7ab3c5d80e24"),
        ("Authorization: Bearer {}", RANDOM),
        ("bin/.env:3:API_TOKEN={}\n", RANDOM),
        ("-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----", RANDOM * 2),
    ],
)
def test_credentials_are_found_by_their_shape(text, secret):
    assert secret_values(text.format(secret)) == {secret}


@pytest.mark.parametrize(
    "text",
    [
        "postgres://user:password@localhost/db postgres://postgres:postgres@db",
        'f"amqp://{user}:{password}@{host}" https://ci:${TOKEN}@host/repo https://a:%s@host',
        "https://example.org:8080/@me git@github.com:a/b.git",
        "AKIAIOSFODNN7EXAMPLE ghp_" + "x" * 36,
        f"task-{RANDOM} sk-learn-is-a-library-for-machine-learning",
        'CACHE_KEY="user_profile_v2"\nS3_KEY=uploads/2024/report.csv\nTOKEN_URL=oauth2/v2/token',
        "http://localhost:8080?mail=a@b.org",
        "MAX_TOKEN=4096\nSSH_KEY=/home/me/.ssh/id_ed25519\nTOKEN = read_token_v2()",
    ],
)
def test_ordinary_text_and_stand_ins_are_not_credentials(text):
    assert secret_values(text) == set()


def test_a_variable_is_secret_by_its_name_or_its_value():
    assert is_secret_variable("TRACKER_TOKEN", "a")
    assert is_secret_variable("DATABASE_URL", "mysql://app:hunter2@db/shop")
    assert is_secret_variable("DSN", "Server=db;User=app;Password=hunter2")
    assert is_secret_variable("JAVA_OPTS", "-Xmx1g -Ddb.password=hunter2")
    assert is_secret_variable("APP_CONFIG", '{"db": {"password": "hunter2"}}')
    assert not is_secret_variable("DATABASE_URL", "mysql://app@db/shop")


@pytest.mark.parametrize(
    ("name", "text", "is_secret"),
    [
        ("project/.env_backup", "A=1", True),
        ("project/.env_example", "A=1", False),
        ("project/.env.d.ts", "declare const A: string", False),
        ("project/locales/en-GB/auth.json", '{"password": "Password"}', False),
        ("project/auth.json", '{"password": "Password"}', True),
        ("project/infra/terraform.tfvars", 'db_password = "hunter2"', True),
        ("project/infra/terraform.tfvars", 'region = "eu-west-1"', False),
        ("other/bin/.env", "A=1", True),
        ("project/config/credentials/production.key", "0f" * 16, True),
        ("project/ci/deploy_key", "-----BEGIN OPENSSH PRIVATE KEY-----\n", True),
        ("project/keys.txt", "A file starts with -----BEGIN PRIVATE KEY-----", False),
        ("project/slides.key", "A talk", False),
        ("project/.mcp.json", '{"env": {"TRACKER_TOKEN": "abcdef123"}}', True),
        ("project/.mcp.json", '{"env": {"TRACKER_TOKEN": "${TRACKER_TOKEN}"}}', False),
        (".m2/settings.xml", "<server><password>hunter2</password></server>", True),
        (".m2/settings.xml", "<password>${env.PASSWORD}</password>", False),
    ],
)
def test_files_are_judged_by_name_and_settings_by_content(tmp_path, monkeypatch, name, text, is_secret):
    monkeypatch.setenv("HOME", str(tmp_path))
    path = tmp_path / name
    path.parent.mkdir(parents=True)
    path.write_text(text)
    assert Secrets(tmp_path / "project").holds(path) == is_secret


def test_a_password_that_is_a_word_is_not_masked_wherever_the_word_stands(tmp_path):
    (tmp_path / ".env").write_text(f"DB_PASSWORD=postgres\nSESSION={RANDOM}\n")
    masks = Masks()
    masks.learn(tmp_path / ".env")
    assert masks.hide("import postgres") == "import postgres"
    hidden = masks.hide(f"DB_PASSWORD=postgres and {RANDOM}")
    assert "postgres" not in hidden and RANDOM not in hidden
