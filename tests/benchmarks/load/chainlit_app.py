"""The smallest streaming chat on Chainlit: no sign-in, no storage, no history."""

import chainlit
from anthropic import AsyncAnthropic

claude = AsyncAnthropic()


@chainlit.on_message
async def answer(question):
    reply = chainlit.Message(content="")
    messages = [{"role": "user", "content": question.content}]
    async with claude.messages.stream(model="paced", max_tokens=4096, messages=messages) as stream:
        async for text in stream.text_stream:
            await reply.stream_token(text)
    await reply.send()
