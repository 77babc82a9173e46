import typer

from configwm_ros.cli.output import Json, show


def run(as_json: Json = False) -> None:
    """Check the installation. Each failure names its fix."""
    from configwm_ros.doctor import examine

    checks = examine()
    lines = (
        f"{c['result']:8}{c['name']:14}{c['detail']}" + (f"\n{'':22}fix: {c['fix']}" if c["fix"] else "")
        for c in checks
    )
    ok = all(check["result"] != "failed" for check in checks)
    show({"ok": ok, "checks": checks}, "\n".join(lines), as_json)
    raise typer.Exit(0 if ok else 1)
