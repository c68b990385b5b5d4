def test_help_lists_the_commands_with_no_terminal_and_no_model(run_tenon):
    result = run_tenon("-p", "/help", bare=True)
    assert result.returncode == 0
    assert "/undo [--force]: Take back the last request's file changes" in result.stdout.splitlines()
