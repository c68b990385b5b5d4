"""An intent of your own: /docstrings, or any request that begins with "document"."""

from tenon import EditIntent, ExtensionContext


class Docstrings(EditIntent):
    name = "docstrings"
    description = "Write docstrings, and change no code"
    instructions = f"{EditIntent().instructions}\n\nAdd or improve docstrings only. Leave all code as it is."

    def claims(self, request):
        return request.text.lower().startswith("document ")


def setup(ctx: ExtensionContext) -> None:
    ctx.register_intent(Docstrings)
