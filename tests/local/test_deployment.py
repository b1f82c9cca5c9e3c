"""The manual and the compose file keep up with the settings, the checks and the commands."""

import re
from pathlib import Path

from django.core.management import load_command_class

from clustering.management.health_checks import CHECKS
from trajsite.environment import Environment

ROOT = Path(__file__).parents[2]
COMPOSE = (ROOT / "docker-compose.yml").read_text()


def settings_in_the_source():
    sources = [
        file.read_text() for name in ("trajsite", "clustering") for file in (ROOT / name).rglob("*.py")
    ]
    return {*Environment.model_fields, *re.findall(r"TRAJSITE_[A-Z_]+", " ".join(sources))}


def listed_under(heading):
    """The names in the first column of that section's table."""
    section = (ROOT / "docs/deployment.md").read_text().split(f"\n## {heading}\n")[1].split("\n#")[0]
    return set(re.findall("`(.+?)`", " ".join(re.findall(r"^\|(.+?)\|", section, re.MULTILINE))))


def test_every_setting_is_documented():
    # uvicorn reads this one.
    assert listed_under("Settings") == settings_in_the_source() | {"FORWARDED_ALLOW_IPS"}


def test_every_check_is_documented():
    assert listed_under("Doctor") == set(CHECKS)


def test_compose_passes_on_every_setting_but_the_images_own_folders():
    passed = set(re.findall(r"^    ([A-Z_]+):", COMPOSE, re.MULTILINE))
    assert settings_in_the_source() - passed == {"TRAJSITE_HOME", "TRAJSITE_CACHE"}


def test_compose_runs_commands_that_exist():
    commands = [line.split(", ") for line in re.findall(r"\btrajsite, (.+)\]", COMPOSE)]
    assert {name for name, *_ in commands} == {"prepare", "web", "worker", "beat", "doctor"}
    for name, *arguments in commands:
        options = load_command_class("clustering", name).create_parser("trajsite", name).parse_args(arguments)
        assert set(getattr(options, "checks", [])) <= set(CHECKS)


def test_compose_and_the_image_have_what_a_bucket_needs():
    documented = set(re.findall(r"`(AWS_\w+)`", (ROOT / "docs/deployment.md").read_text()))
    assert "AWS_SECRET_ACCESS_KEY" in documented
    assert documented == set(re.findall(r"^    (AWS_\w+):$", COMPOSE, re.MULTILINE))
    [(start, file)] = re.findall(r"grep '\^(django-storages)' (\S+)\)", (ROOT / "Dockerfile").read_text())
    assert f"\n{start}[s3]==" in (ROOT / file).read_text()
    assert f"!{file}" in (ROOT / ".dockerignore").read_text().split()
