"""What a client shows around the conversation: modes, options, commands, the plan and the window's use."""

from typing import Any, get_args

from acp import schema
from pydantic import BaseModel

from tenon.bundled.todo import todos_of
from tenon.core.errors import UsageError
from tenon.core.provider import ThinkingLevel
from tenon.frontends.acp.peer import Peer
from tenon.intents.router import AUTO, DEFAULT
from tenon.runtime.agent import Agent

_UNSET = "default"


class Surroundings:
    def __init__(self, agent: Agent, peer: Peer) -> None:
        self._agent = agent
        self._peer = peer
        self._models: list[str] = []
        self._told: dict[type, BaseModel] = {schema.AgentPlanUpdate: schema.AgentPlanUpdate(entries=[])}

    def opening(self) -> dict[str, Any]:
        """The fields of a response that opens a session."""
        for update in self._settings():
            self._told[type(update)] = update
        modes = schema.SessionModeState(current_mode_id=self._mode, available_modes=self._modes())
        return {"modes": modes, "config_options": self.options()}

    def tell(self) -> None:
        """Send whatever has changed."""
        for update in (*self._settings(), self._commands(), self._plan(), self._usage()):
            if update and self._told.get(type(update)) != update:
                self._told[type(update)] = update
                self._peer.update(update)

    async def list_models(self) -> None:
        self._models = [model.name for model in await self._agent.models.available()]
        self.tell()

    async def choose(self, option: str, value: str) -> None:
        if option == "mode":
            self._agent.set_intent(value)
        elif option == "model":
            await self._agent.set_model(value)
        elif option == "thinking":
            self._agent.set_thinking(None if value == _UNSET else value)  # type: ignore[arg-type]
        else:
            raise UsageError(f"There is no option {option!r}; there are mode, model and thinking.")
        self.tell()

    def options(self) -> list[Any]:
        agent = self._agent
        model = agent.model.name if agent.model else _UNSET
        return [
            _select("mode", "mode", self._mode, [mode.id for mode in self._modes()]),
            _select(
                "model", "model", model, self._models if model in self._models else [model, *self._models]
            ),
            _select(
                "thinking", "thought_level", agent.thinking or _UNSET, [_UNSET, *get_args(ThinkingLevel)]
            ),
        ]

    @property
    def _mode(self) -> str:
        return self._agent.intent or DEFAULT

    def _modes(self) -> list[schema.SessionMode]:
        intents = {name: intent.description for name, intent in self._agent.registry.intents.items()}
        return [
            schema.SessionMode(id=name, name=name.capitalize(), description=description)
            for name, description in (intents | {AUTO: "Let the model pick the intent"}).items()
        ]

    def _settings(self) -> list[BaseModel]:
        return [
            schema.CurrentModeUpdate(current_mode_id=self._mode),
            schema.ConfigOptionUpdate(config_options=self.options()),
        ]

    def _commands(self) -> BaseModel:
        commands = [
            {
                "name": each.name,
                "description": each.description,
                "input": {"hint": each.args} if each.args else None,
            }
            for each in self._agent.commands()
        ]
        return schema.AvailableCommandsUpdate.model_validate({"available_commands": commands})

    def _plan(self) -> BaseModel:
        entries = [
            schema.PlanEntry(content=todo.content, priority="medium", status=todo.status)
            for todo in todos_of(self._agent.session)
        ]
        return schema.AgentPlanUpdate(entries=entries)

    def _usage(self) -> BaseModel | None:
        usage = self._agent.context_usage()
        cost = self._agent.session.usage().cost
        if not (usage.tokens and usage.window):
            return None
        spent = schema.Cost(amount=cost, currency="USD") if cost else None
        return schema.UsageUpdate(used=usage.tokens, size=usage.window, cost=spent)


def _select(name: str, category: str, current: str, values: list[str]) -> schema.SessionConfigOptionSelect:
    return schema.SessionConfigOptionSelect(
        id=name,
        name=name.capitalize(),
        category=category,
        current_value=current,
        options=[schema.SessionConfigSelectOption(value=value, name=value) for value in values],
    )
