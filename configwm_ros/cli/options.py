"""Arguments that several commands share."""

from typing import Annotated, Any

from typer import Argument, Option

from configwm_core.errors import InputError

Model = Annotated[str, Argument(help="A model's folder, or the name of a shipped one.")]
World = Annotated[str | None, Option(help="A world's name, or gym:ID; by default the model's own.")]
Distractors = Annotated[str, Option(help="Numbers of distractors, such as 0,8.")]
Jobs = Annotated[int | None, Option(min=1, help="Processes; one a core by default.")]
Assignments = Annotated[
    list[str] | None, Option("--set", help="An agent setting, such as published.iterations=10. Repeatable.")
]


def world_of(model: str) -> str:
    from configwm_core.model.manifest import read_manifest

    if not (world := read_manifest(model).world):
        raise InputError(f"'{model}' was not trained in a simulated world: name one with --world")
    return world


def parse_settings(assignments: list[str]) -> dict[str, Any]:
    """Nested settings from `section.key=value` strings, each value in YAML."""
    import yaml

    from configwm_core.planning.settings import AgentSettings
    from configwm_core.settings import nested, override, validate

    settings: dict[str, Any] = {}
    for assignment in assignments:
        path, _, text = assignment.partition("=")
        try:
            value = yaml.safe_load(text)
        except (ValueError, yaml.YAMLError):
            text = ""
        if not text:
            raise InputError(f"cannot read --set {assignment}: write it as in published.iterations=10")
        settings = override(settings, nested(path, value))
    validate(AgentSettings, settings, "--set")
    return settings
