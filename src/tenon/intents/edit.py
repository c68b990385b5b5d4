from tenon.intents.intent import Intent, Invocation
from tenon.intents.prompts import load_prompt


class EditInvocation(Invocation):
    pass


class EditIntent(Intent):
    name = "edit"
    instructions = load_prompt("edit")
