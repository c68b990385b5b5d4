from tenon.intents.intent import Intent, Invocation
from tenon.intents.prompts import load_prompt


class AskInvocation(Invocation):
    pass


class AskIntent(Intent):
    name = "ask"
    instructions = load_prompt("ask")
