"""Running the agent in a console that is already up."""

import asyncio

from tenon.cli.launch import Launch
from tenon.frontends.terminal.app import App
from tenon.frontends.terminal.console import Console
from tenon.frontends.terminal.terminal_ui import TerminalUI
from tenon.llm.models import Models
from tenon.runtime.agent import Agent
from tenon.runtime.model_choice import ENTRY


def converse(launch: Launch, console: Console) -> int:
    with asyncio.Runner() as runner:
        ui = TerminalUI(console, runner.get_loop())
        agent = launch.make_agent(ui)
        with App(ui, agent, runner.get_loop(), lambda: launch.resume_command(agent)) as app:
            try:
                prompt = runner.run(app.unless_exit(launch.load(agent)))
                if prompt is not None:
                    _ask_for_model(agent, console)
                    runner.run(app.unless_exit(app.converse(prompt, pick_session=launch.pick_session)))
            finally:
                runner.run(app.close())
        return ui.exit_code.result()


def _ask_for_model(agent: Agent, console: Console) -> None:
    """Unless the settings, the session or an extension's provider supplies one."""
    settings = agent.settings
    if settings.model or settings.base_url or agent.session.custom(ENTRY):
        return
    if agent.models.providers.keys() <= Models(settings).providers.keys():
        from tenon.cli.first_run import ensure_model

        with console.suspended():
            ensure_model(settings)
