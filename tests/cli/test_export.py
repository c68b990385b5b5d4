def test_the_latest_session_is_printed_or_written(run_tenon, model, project):
    missing = run_tenon("export", bare=True)
    assert missing.returncode == 1 and "no session" in missing.stderr and "Traceback" not in missing.stderr

    model.add("Grüß dich.")
    run_tenon("-p", "Say hello")

    assert "> Grüß dich." in run_tenon("export", bare=True).stdout
    assert run_tenon("export", "-o", "out.html", bare=True).returncode == 0
    assert "<p>Grüß dich.</p>" in (project / "out.html").read_text(encoding="utf-8")
