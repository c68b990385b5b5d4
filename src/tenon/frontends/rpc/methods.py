"""What a client can ask for. Each public method is a command, and its parameters are the command's fields."""

from collections.abc import Callable
from typing import Any

import msgspec

from tenon.core.callbacks import resolved
from tenon.core.errors import TenonError
from tenon.core.messages import Image
from tenon.core.provider import ThinkingLevel
from tenon.frontends.rpc.rpc_ui import RpcUI
from tenon.llm.images import load_image
from tenon.runtime.agent import Agent
from tenon.session.finding import list_sessions


class Picture(msgspec.Struct):
    data: bytes  # base64 in JSON


def _checked(pictures: list[Picture] | None) -> list[Image]:
    return [load_image(each.data, f"image {number}") for number, each in enumerate(pictures or (), 1)]


class Methods:
    def __init__(self, agent: Agent, ui: RpcUI, send: Callable[[Any], None]) -> None:
        self._agent = agent
        self._ui = ui
        self._send = send

    async def prompt(
        self,
        message: str,
        images: list[Picture] | None = None,
        intent: str | None = None,
        output_schema: dict[str, Any] | None = None,
    ) -> Any:
        return await self._agent.prompt(
            message, images=_checked(images), intent=intent, output_schema=output_schema
        )

    def steer(self, message: str, images: list[Picture] | None = None) -> None:
        self._agent.steer(message, images=_checked(images))

    def follow_up(self, message: str, images: list[Picture] | None = None) -> None:
        self._agent.follow_up(message, images=_checked(images))

    async def abort(self) -> Any:
        queued = self._agent.abort()
        await self._agent.wait_for_idle()
        return {"queued": queued}

    def take_queued(self) -> Any:
        return {"queued": self._agent.take_queued()}

    async def bash(self, command: str, exclude_from_context: bool = False) -> Any:
        def show(text: str) -> None:
            self._send({"type": "bash_update", "command": command, "text": text})

        return await self._agent.run_shell(command, exclude_from_context=exclude_from_context, on_output=show)

    def get_state(self) -> Any:
        agent = self._agent
        session = agent.session
        return {
            "cwd": agent.workspace.cwd,
            "model": agent.model.name if agent.model else None,
            "thinking": agent.thinking,
            "intent": agent.intent,
            "is_idle": self._agent.is_idle,
            "trusted": self._agent.trusted,
            "session": {
                "id": session.id,
                "path": session.path,
                "name": session.name,
                "leaf_id": session.leaf_id,
            },
            "context": self._agent.context_usage(),
            "usage": session.usage(),
            "tools": [tool.name for tool in agent.active_tools()],
        }

    def get_messages(self) -> Any:
        return {"messages": self._agent.session.context()}

    def get_entries(self) -> Any:
        session = self._agent.session
        return {"entries": session.entries(), "leaf_id": session.leaf_id, "labels": session.labels}

    def get_commands(self) -> Any:
        fields = ("name", "description", "args", "aliases")
        return {
            "commands": [{name: getattr(each, name) for name in fields} for each in self._agent.commands()],
            "keybindings": {key: each.description for key, each in self._agent.registry.keybindings.items()},
        }

    async def complete_argument(self, name: str, text: str = "") -> Any:
        command = self._agent.registry.commands.get(name.removeprefix("/"))
        return {
            "candidates": list(await resolved(command.complete(text))) if command and command.complete else []
        }

    async def press_key(self, key: str) -> None:
        if (binding := self._agent.registry.keybindings.get(key.lower())) is None:
            raise TenonError(f"No extension has bound {key!r}")
        await resolved(binding.run())

    def set_editor_text(self, text: str) -> None:
        self._ui.editor_text = text

    async def get_models(self) -> Any:
        models = await self._agent.models.available()
        return {"models": [{"name": each.name, "context_window": each.context_window} for each in models]}

    async def set_model(self, model: str) -> None:
        await self._agent.set_model(model)

    def set_thinking(self, level: ThinkingLevel | None) -> None:
        self._agent.set_thinking(level)

    def set_intent(self, intent: str | None) -> None:
        self._agent.set_intent(intent)

    def list_sessions(self) -> Any:
        return {"sessions": list_sessions(self._agent.workspace.root)}

    def set_session_name(self, name: str | None) -> None:
        self._agent.session.set_name(name)

    def set_label(self, entry_id: str, label: str | None) -> None:
        self._agent.session.set_label(entry_id, label)

    async def new_session(self) -> Any:
        return _verdict(await self._agent.new_session())

    async def switch_session(self, session: str) -> Any:
        return _verdict(await self._agent.switch_session(session))

    async def fork(self, entry_id: str) -> Any:
        return _verdict(await self._agent.fork(entry_id))

    async def navigate_tree(
        self, entry_id: str, summarize: bool = False, instructions: str = "", rewind_files: bool = False
    ) -> Any:
        options = {"summarize": summarize, "instructions": instructions, "rewind_files": rewind_files}
        return _verdict(await self._agent.navigate_tree(entry_id, **options))

    async def compact(self, instructions: str = "") -> Any:
        return _verdict(await self._agent.compact(instructions))

    async def reload(self) -> Any:
        return _verdict(await self._agent.reload())

    def shutdown(self) -> None:
        self._agent.shutdown()


def _verdict(result: object) -> dict[str, Any]:
    return {"done": bool(result), "editor_text": getattr(result, "editor_text", "")}
