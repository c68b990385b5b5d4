def setup(ctx):
    async def echo(model, request):
        yield f"You said: {request.messages[-1].text}"

    ctx.register_provider("parrot", stream=echo, default_model="one")
