"""Approvals and dialogs, as permission requests and elicitations."""

from collections.abc import Sequence
from typing import Any, Final

from acp import schema

from tenon.core.approval import Approval, ApprovalRequest
from tenon.extensions.ui import UI, Capability, Level
from tenon.frontends.acp.calls import Calls, new_id
from tenon.frontends.acp.content_blocks import fenced, text_content
from tenon.frontends.acp.peer import CLIENT_FAILURES, Peer

_GRANTS: Final = ("once", "session", "always")
_LANGUAGES = {"command": "sh", "diff": "diff", "text": ""}
_FIELD = "answer"


class AcpUI(UI):
    mode = "acp"
    capabilities: frozenset[Capability] = frozenset({"dialogs"})

    def __init__(self, peer: Peer, calls: Calls) -> None:
        self._peer = peer
        self._calls = calls
        elicitation = peer.capabilities.elicitation
        session = peer.capabilities.session
        self._has_forms = bool(elicitation and elicitation.form is not None)
        self._has_notices = bool(session and session.notices is not None)

    async def select(self, title: str, options: Sequence[str]) -> str | None:
        if self._has_forms:
            choice = await self._form(title, schema.ElicitationStringPropertySchema(enum=list(options)))
            return choice if choice in options else None
        choices = [_option(str(number), each, "allow_once") for number, each in enumerate(options)]
        heading, _, rest = title.partition("\n")
        content = [text_content(fenced(rest))] if rest.strip() else []
        chosen = await self._ask_apart(heading, content, [*choices, _option("no", "Cancel", "reject_once")])
        return next((each.name for each in choices if each.option_id == chosen), None)

    async def confirm(self, title: str, message: str) -> bool:
        options = [_option("yes", "Yes", "allow_once"), _option("no", "No", "reject_once")]
        return await self._ask_apart(title, [text_content(fenced(message))] * bool(message), options) == "yes"

    async def input(self, title: str, default: str) -> str | None:
        if self._has_forms:
            return await self._form(title, schema.ElicitationStringPropertySchema(default=default))
        self.notify(f"This editor cannot ask for text, so this went unanswered: {title}", "warning")
        return None

    async def editor(self, title: str, text: str) -> str | None:
        return await self.input(title, text)

    async def secret(self, title: str) -> str | None:
        self.notify(
            f"An editor's forms are not for secrets, so use the terminal for this: {title}", "warning"
        )
        return None

    async def approve(self, request: ApprovalRequest) -> Approval:
        options = [_option("once", "Allow once", "allow_once")]
        if request.rules:
            options.append(_option("always", f"Always allow {', '.join(request.rules)}", "allow_always"))
        if request.session_rules:
            label = f"Allow {', '.join(request.session_rules)} for this session"
            options.append(_option("session", label, "allow_always"))
        options.append(_option("no", "Reject", "reject_once"))
        diff = self._calls.proposed_diff(request.detail)
        content: list[Any] = [diff or text_content(fenced(request.detail, _LANGUAGES[request.kind]))]
        if call := self._calls.running(request.tool_call_id):
            title = f"{call.title}: {request.title}"
            chosen = await self._ask(
                schema.ToolCallUpdate(tool_call_id=call.id, title=title, content=content), options
            )
            self._peer.update(
                schema.ToolCallProgress(tool_call_id=call.id, title=call.title, status="in_progress")
            )
        else:
            kinds: dict[str, schema.ToolKind] = {"command": "execute", "diff": "edit"}
            chosen = await self._ask_apart(request.title, content, options, kinds.get(request.kind, "other"))
        if chosen is None:
            return Approval("unanswered")
        return next((Approval(each) for each in _GRANTS if each == chosen), Approval("no"))

    def notify(self, message: str, level: Level) -> None:
        if self._has_notices and "\n" not in message:
            self._peer.update(schema.SessionUpdateNotice(severity=level, title=message))
        else:
            self._peer.stream(f"\n\n{fenced(message)}\n\n")

    async def _ask(self, call: schema.ToolCallUpdate, options: list[schema.PermissionOption]) -> str | None:
        """The chosen option's id, "no" if there was no choice, or None if the client cannot ask."""
        await self._peer.introduction()
        try:
            answer = await self._peer.connection.request_permission(self._peer.session_id, call, options)
        except CLIENT_FAILURES:
            return None
        chosen = getattr(answer.outcome, "option_id", None)
        return next((each.option_id for each in options if each.option_id == chosen), "no")

    async def _ask_apart(
        self,
        title: str,
        content: list[Any],
        options: list[schema.PermissionOption],
        kind: schema.ToolKind = "other",
    ) -> str | None:
        """A permission request has to be about a tool call, so a question gets one of its own."""
        fields: dict[str, Any] = {"tool_call_id": new_id(), "title": title, "kind": kind, "content": content}
        self._peer.update(schema.ToolCallStart(**fields, status="pending"))
        chosen = None
        try:
            chosen = await self._ask(schema.ToolCallUpdate(**fields), options)
        finally:
            answer = next((each.name for each in options if each.option_id == chosen), "no answer")
            self._peer.update(
                schema.ToolCallProgress(
                    tool_call_id=fields["tool_call_id"],
                    title=f"{title} ({answer})",
                    status="failed" if chosen in (None, "no") else "completed",
                )
            )
        return chosen

    async def _form(self, title: str, field: schema.ElicitationStringPropertySchema) -> str | None:
        await self._peer.introduction()
        form = schema.ElicitationSchema(type="object", properties={_FIELD: field}, required=[_FIELD])
        mode = schema.ElicitationFormSessionMode(session_id=self._peer.session_id, requested_schema=form)
        try:
            answer = await self._peer.connection.create_elicitation(title, mode)
        except CLIENT_FAILURES:
            return None
        value = (answer.model_dump().get("content") or {}).get(_FIELD) if answer.action == "accept" else None
        return value if isinstance(value, str) else None


def _option(option_id: str, name: str, kind: schema.PermissionOptionKind) -> schema.PermissionOption:
    return schema.PermissionOption(option_id=option_id, name=name, kind=kind)
