"""One call to the model: fit the prompt to its window, stream the reply, store it."""

from asyncio import CancelledError
from typing import Any, Literal

from tenon.core.messages import AssistantMessage, Delta, Message, TextDelta, ToolSpec
from tenon.events.requests import (
    BeforeProviderRequestEvent,
    ContextEvent,
    MessageEndEvent,
    MessageStartEvent,
    MessageUpdateEvent,
    RetryEvent,
)
from tenon.intents.intent import Invocation
from tenon.intents.provider_taps import provider_taps
from tenon.llm.model import Model, ModelRequest, Retrying
from tenon.llm.model_errors import ContextOverflow
from tenon.prompt.elements import RenderedPrompt
from tenon.prompt.render import render
from tenon.prompt.tokens import count_text, count_tools

MAX_OVERFLOWS = 2


class ModelCaller:
    def __init__(self, invocation: Invocation) -> None:
        self._invocation = invocation
        self._conversation = invocation.conversation
        self._specs: list[ToolSpec] = []
        self.tool_tokens = 0
        self._ceiling: int | None = None  # set once the provider shows that our estimate ran low
        self._told_of_drops = False

    def overhead(self) -> int:
        """Tokens that every request spends before the conversation."""
        specs = [tool.spec for tool in self._invocation.offered_tools()]
        if specs != self._specs:
            self._specs = specs
            self.tool_tokens = count_tools(specs)
        overhead = count_text(self._invocation.system_prompt) + self.tool_tokens
        self._conversation.note_overhead(overhead)
        return overhead

    def render(self, model: Model) -> RenderedPrompt:
        self.overhead()
        window = model.context_window
        reply_room = min(self._conversation.settings.compaction.reserve_tokens, window // 4) // 2
        budget = window - reply_room - self.tool_tokens
        return render(self._invocation.build_prompt(), min(budget, self._ceiling or budget))

    async def call(self) -> AssistantMessage:
        conversation = self._conversation
        model = await conversation.current_model()
        if conversation.compactor.due(conversation.session, model.working_window, self.overhead()):
            await self._compact(model, "threshold")
        overflows = 0
        while True:
            prompt = await self._prompt(model)
            try:
                return await self._stream(model, prompt)
            except ContextOverflow:
                overflows += 1
                if overflows > MAX_OVERFLOWS:
                    raise
                if overflows > 1 or not await self._compact(model, "overflow"):
                    self._ceiling = max(prompt.tokens * 2 // 3, 2 * self.overhead())

    async def _compact(self, model: Model, reason: Literal["threshold", "overflow"]) -> bool:
        conversation = self._conversation
        return conversation.settings.compaction.auto and await conversation.compactor.compact(
            conversation.session, model.working_window, self.overhead(), reason
        )

    async def _prompt(self, model: Model) -> RenderedPrompt:
        prompt = self.render(model)
        while missing := await self._invocation.refresh_context(prompt):
            for message in missing:
                await self._conversation.record(message)
            prompt = self.render(model)
        if prompt.dropped and not self._told_of_drops:
            self._told_of_drops = True
            notice = "Some context was left out to fit the model's window; /context shows what."
            await self._conversation.notify(notice, "warning")
        return prompt

    async def _messages(self, prompt: RenderedPrompt) -> list[Message]:
        events = self._conversation.events
        if not events.wants(ContextEvent):
            return prompt.messages
        from copy import deepcopy

        event = await events.emit(ContextEvent(deepcopy(prompt.messages)))
        if strays := [each for each in event.messages if not isinstance(each, Message)]:
            notice = f"A context handler added a {type(strays[0]).__name__}, not a message; it was ignored."
            await self._conversation.notify(notice, "error")
        return [each for each in event.messages if isinstance(each, Message)]

    async def _stream(self, model: Model, prompt: RenderedPrompt) -> AssistantMessage:
        conversation = self._conversation
        events = self._conversation.events
        invocation = self._invocation
        request = ModelRequest(
            system=prompt.system,
            messages=await self._messages(prompt),
            tools=self._specs,
            thinking=conversation.thinking,
            cache_key=conversation.session.id,
            schema=invocation.reply_schema() if model.supports_schema else None,
        )
        reply = AssistantMessage()
        invocation.author.note_call(request, reply)

        async def on_event(event: Delta | Retrying) -> None:
            if isinstance(event, Retrying):
                invocation.begin_reply()
                await events.emit(RetryEvent(event.attempt, event.delay, event.error))
                return
            await events.emit(MessageUpdateEvent(reply, event))
            if isinstance(event, TextDelta):
                await invocation.read_reply(event.text)

        async def edit_payload(payload: dict[str, Any]) -> dict[str, Any]:
            return (await events.emit(BeforeProviderRequestEvent(payload))).payload

        invocation.begin_reply()
        await events.emit(MessageStartEvent(reply))
        try:
            editor = edit_payload if events.wants(BeforeProviderRequestEvent) else None
            await conversation.models.complete(
                model,
                request,
                reply=reply,
                on_event=on_event,
                edit_payload=editor,
                taps=provider_taps(events),
            )
            invocation.review_reply(reply)
            return reply
        except CancelledError:
            reply.stop_reason = "aborted"
            raise
        except Exception as error:
            reply.stop_reason = "error"
            reply.error = conversation.models.redact(str(error))
            raise
        finally:
            conversation.charge(reply.usage, in_conversation=True)
            if reply.content or reply.stop_reason not in ("error", "aborted"):
                conversation.session.append_message(reply)
            await events.emit(MessageEndEvent(reply))
